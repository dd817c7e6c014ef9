# Hides from `git add` and `git diff` what git takes for changed although nobody changed it.
# Without the refresh, `git add` would also store anew every file that is as young as the index.
git update-index -q --unmerged --refresh >/dev/null || true
# Lines of ":mode mode id zeros M<tab>name". A change of mode is a real one.
git diff-files -0 --raw --diff-filter=M --ignore-submodules=dirty | awk '$1 == ":" $2' >"$GIT_DIR/suspects"

# A file that was committed against its attributes, as with CRLF under `text`, has the same bytes.
sed -n '/^:100/p' "$GIT_DIR/suspects" >"$GIT_DIR/plain"
cut -f 2 "$GIT_DIR/plain" | git hash-object --no-filters --stdin-paths 2>/dev/null |
    paste - "$GIT_DIR/plain" | awk '$1 == $4' | cut -f 3 | git update-index --assume-unchanged --stdin

# A merge or a checkout moves a submodule's entry and not its folder, which would move it back.
sed -n '/^:160000/p' "$GIT_DIR/suspects" | cut -f 2 | git update-index --assume-unchanged --stdin
