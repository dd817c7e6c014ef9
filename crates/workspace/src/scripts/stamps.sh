# Sizes and times, by which save.sh notices that a command has changed something under it.
stamps() { [ -z "$still" ] || tar -cvvf /dev/null --full-time "$@" 2>&1 | cksum; }
git_stamps() { stamps --anchored --exclude=.git/objects --exclude=.git/lfs .git; }
git_before=$(git_stamps)
