# shellcheck shell=sh
# Merges the base $1, which people call $2, into this branch.

! git merge-base --is-ancestor "$1" HEAD || exit 71
git merge-tree --write-tree --name-only HEAD "$1" >/dev/null
[ $? != 1 ] || exit 72
git merge --ff --commit --no-squash --no-edit --no-autostash --no-overwrite-ignore -m "Merge branch '$2'" "$1" && exit
! git rev-parse --quiet --verify MERGE_HEAD >/dev/null || git merge --abort
exit 1
