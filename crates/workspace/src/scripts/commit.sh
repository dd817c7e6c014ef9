refuse() {
    printf '%s\n' "$@" | head -n 20 >&2
    exit 3
}

if [ -d "$real/rebase-merge" ] || [ -d "$real/rebase-apply" ]; then
    refuse 'A rebase is in progress. Finish it with `git rebase --continue`, or abort it.'
fi
if [ -n "$unmerged" ]; then
    refuse 'These files have unresolved conflicts. Resolve them and `git add` them:' \
        "$(printf '%s\n' "$unmerged" | cut -f 2- | uniq)"
fi
modified=$(git update-index --refresh | sed 's/: needs update$//')
# Spares compressing gigabytes that the host would refuse.
huge=$(
    { printf '%s\n' "$modified" | tr '\n' '\0' && git ls-files -z --others --exclude-standard; } |
        xargs -0r du -sk -- 2>/dev/null |
        awk -v most=$(((limit_mib + 1) * 1024)) '$1 > most' | cut -f 2-
)
if [ -n "$huge" ]; then
    refuse "These files are over $limit_mib MiB. Delete them, or list them in .gitignore:" "$huge"
fi

# The new objects must outlast this script.
[ -d "$real" ] || rm -f "$real"
mkdir -p "$real/objects/info"
# By a rename, or a crash could leave the checkout without its history.
printf %s "$shared" >"$real/objects/info/alternates.lock"
mv -f "$real/objects/info/alternates.lock" "$real/objects/info/alternates"
export GIT_OBJECT_DIRECTORY="$real/objects"

git -c advice.addEmbeddedRepo=false add --all
tree=$(git write-tree)
set -- ${parent:+-p "$parent"}
if [ -f "$real/MERGE_HEAD" ]; then
    # A marker ends as the file's other lines do, which may be with CRLF.
    marked=$(git diff-index --cached --name-only -G '^<<<<<<< HEAD[[:space:]]?$' "$parent")
    [ -z "$marked" ] || refuse 'These files still hold conflict markers. Resolve them:' "$marked"
    while read -r merged; do set -- "$@" -p "$merged"; done <"$real/MERGE_HEAD"
elif [ -n "$parent" ] && [ "$tree" = "$(git rev-parse "$parent^{tree}")" ]; then
    echo "$parent"
    exit
fi
printf '%s\n' "$message" | git commit-tree "$@" "$tree"
