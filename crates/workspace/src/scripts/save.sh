# Prints a tar.gz of all that sets the checkout apart from a new one. It changes nothing there.
# What it cannot hold is named at the end of standard error, since the middle of that is not kept.
stage=$GIT_DIR/stage/.git
mkdir -p "$stage/objects/pack"
replaced=$GIT_DIR/replaced files=$GIT_DIR/files omitted=$GIT_DIR/omitted
leave_out() { printf 'left out: %s\n' "$1" >>"$GIT_DIR/left-out"; }

# A linked worktree's files are in no diff of this one.
for link in "$real"/worktrees/*/gitdir; do
    [ -f "$link" ] && tree=$(dirname "$(cat "$link")") && [ -d "$tree" ] || continue
    if [ -n "$(unset GIT_DIR GIT_WORK_TREE && git -C "$tree" --no-optional-locks status --porcelain)" ]; then
        leave_out "the uncommitted changes in the linked worktree ${tree#"$root"/}"
    fi
done

# Git is told to overlook edits to these.
# shellcheck disable=SC2016 # The inner shell expands them.
git ls-files -vz | xargs -0r sh -ec 'for entry; do
    case $entry in [HM]*) continue ;; esac
    [ -e "${entry#? }" ] || [ -L "${entry#? }" ] || continue
    git update-index --no-assume-unchanged -- "${entry#? }"
    git update-index --no-skip-worktree -- "${entry#? }"
done' sh

changed() { git diff --no-renames --ignore-submodules=none "$@" "$from" --; }
list() {
    changed -z --name-only >"$replaced"
    changed -z --name-only --diff-filter=d >"$files"
    git ls-files -z --others --exclude-standard >"$GIT_DIR/others"
    # Nor does it look into the folder of a submodule that is not checked out.
    # shellcheck disable=SC2016
    git ls-files -sz | xargs -0r sh -ec 'for entry; do
        case $entry in 160000*) folder=${entry#*"$0"} ;; *) continue ;; esac
        if [ -d "$folder" ] && [ ! -e "$folder/.git" ] && [ -n "$(ls -A -- "$folder")" ]; then
            printf "%s\0" "$folder"
        fi
    done' "$(printf '\t')" >>"$GIT_DIR/others"
    cat "$GIT_DIR/others" >>"$replaced"
    cat "$GIT_DIR/others" >>"$files"
}
list
files_before=$(stamps --null -T "$replaced")

staged=--indexed-objects
if [ -n "$parent" ] && git diff-index --cached --quiet "$parent"; then staged=; fi
for path in "$real"/*; do
    [ -e "$path" ] || continue
    case ${path##*/} in
    objects | lfs | *.lock) continue ;;
    index) [ -n "$staged" ] || continue ;;
    modules) changed --raw | grep -Eq '^:([0-7]{6} )?160000' || continue ;;
    esac
    cp -RP "$path" "$stage"
    printf '.git/%s\0' "${path##*/}" >>"$stage/replaced"
done
# A new checkout has the origin's tags.
[ ! -f "$stage/packed-refs" ] || sed '/ refs\/tags\//d; /^[#^]/d' "$real/packed-refs" >"$stage/packed-refs"

# Objects that were borrowed from the mirror go in too, unless every new mirror has them.
for name in refs packed-refs; do
    if [ -e "$stage/$name" ]; then rm -rf "${GIT_DIR:?}/$name" && ln -s "$stage/$name" "$GIT_DIR"; fi
done
pack() {
    rm -f "$stage"/objects/pack/*
    {
        echo "$parent"
        (cd "$stage" && cat ./*_HEAD AUTO_MERGE MERGE_AUTOSTASH rebase-*/autostash 2>/dev/null) || true
        # Older stashes are nowhere else.
        [ ! -d "$stage/logs" ] || find "$stage/logs" -type f -exec cut -d ' ' -f 1,2 {} + | tr ' ' '\n'
    } | sed -n 's/^\([0-9a-f]\{40\}\).*/\1/p' >"$GIT_DIR/tips"
    for commit in $base $upstream; do printf '^%s\n' "$commit" "$commit^{tree}"; done >>"$GIT_DIR/tips"
    git rev-list --objects --ignore-missing --all $staged --stdin <"$GIT_DIR/tips" >"$GIT_DIR/wanted"
    [ ! -s "$GIT_DIR/wanted" ] || git pack-objects --quiet "$stage/objects/pack/pack" <"$GIT_DIR/wanted" >/dev/null
}
pack

# Takes the files that $omitted names off both lists, so that a new checkout keeps its own.
omit() {
    [ -s "$omitted" ] || return 0
    count=$(($(wc -l <"$omitted")))
    head -n 5 "$omitted" | while read -r name; do leave_out "$name ($1)"; done
    [ "$count" -le 5 ] || leave_out "$((count - 5)) more files ($1)"
    for names in "$replaced" "$files"; do
        tr '\n\0' '\1\n' <"$names" | LC_ALL=C grep -vxFf "$omitted" | tr '\1\n' '\n\0' >"$names.kept"
        mv "$names.kept" "$names"
    done
}
# shellcheck disable=SC2016
xargs -0r sh -c 'for name; do
    [ -r "$name" ] || [ -L "$name" ] || [ ! -e "$name" ] || printf "%s\n" "$name"
done' sh <"$files" >"$omitted"
omit unreadable

# Status 1 says that a running job changed a file while it was read.
archive() { tar -czf - -C "$GIT_DIR/stage" .git -C "$PWD" --null -T "$files" || [ $? = 1 ]; }
sizes() { xargs -0r du -sk -- <"$files" 2>/dev/null || true; }
# The KiB that are left for files, with some to spare for the archive's own headers.
room() { echo $((most_kib * 15 / 16 - $(du -sk "$stage" | cut -f 1))); }
git_is_too_large() { [ "$(room)" -lt $((most_kib / 16)) ]; }
if sizes | awk -v room="$(room)" '{ room -= $1 } END { exit room >= 0 }' &&
    [ "$(archive 2>/dev/null | head -c $((most_kib * 1024)) | wc -c)" -ge $((most_kib * 1008)) ]; then
    too_much="over $((most_kib / 1024)) MiB in all"
    # Or a Worker that has taken a large commit back could never be saved whole again.
    if git_is_too_large; then
        rm -rf "$stage/logs/HEAD" "$stage/logs/refs/heads" "$stage/ORIG_HEAD"
        pack
    fi
    if [ -n "$staged" ] && git_is_too_large; then
        leave_out "git's index ($too_much)"
        staged=
        rm -f "$stage/index"
        pack
    fi
    if git_is_too_large; then
        leave_out "the unpublished commits, branches and stashes, apart from the files that are checked out ($too_much)"
        rm -rf "$stage"
        mkdir -p "$stage/objects/pack" "$(dirname "$stage/refs/heads/$own_branch")"
        parent=
        printf 'ref: refs/heads/%s\n' "$own_branch" >"$GIT_DIR/HEAD"
        if git cat-file -e "$pushed" 2>/dev/null; then echo "$pushed" >"$stage/refs/heads/$own_branch"; fi
        pack
    fi
    # The smallest files are the likeliest to have been written by hand.
    sizes | sort -n | awk -v room="$(room)" '(room -= $1) < 0' | sort -rn | cut -f 2- >"$omitted"
    omit "$too_much"
fi
cat "$replaced" >>"$stage/replaced"
archive

if [ -n "$still" ]; then
    list
    if [ "$(stamps --null -T "$replaced") $(git_stamps)" != "$files_before $git_before" ]; then
        echo 'a command changed the files meanwhile' >&2
        exit 1
    fi
fi
[ ! -e "$GIT_DIR/left-out" ] || cat "$GIT_DIR/left-out" >&2
