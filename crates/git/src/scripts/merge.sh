# shellcheck shell=sh disable=SC2154
# Merges the commit $1 into the branch $2 with the message $3, or squashes it if $4 is not empty. $5 is the folder in
# which that branch is checked out, if any.
#
# The new commit is made before any folder or branch is touched. So whatever fails, there is nothing to put back.

base=$(git rev-parse --verify "$2") || exit
tree=$(git merge-tree --write-tree --no-messages "$base" "$1")
case $? in 0) ;; 1) exit 72 ;; *) exit 74 ;; esac

if git merge-base --is-ancestor "$1" "$base"; then
  exit 71
elif [ -z "$4" ] && [ "$(git config merge.ff)" != false ] && git merge-base --is-ancestor "$base" "$1"; then
  merged=$1
else
  [ "$tree" != "$(git rev-parse "$base^{tree}")" ] || exit 71
  [ -n "$4" ] || [ "$(git config merge.ff)" != only ] || exit 77
  printf '%s\n' "$3" >"$scratch/message" || exit
  git hook run --ignore-missing pre-merge-commit || exit 1
  git hook run --ignore-missing commit-msg -- "$scratch/message" || exit 1
  signing=--no-gpg-sign
  [ "$(git config --type=bool commit.gpgsign)" != true ] || signing=--gpg-sign
  if [ -n "$4" ]; then
    merged=$(git commit-tree "$signing" -F "$scratch/message" -p "$base" "$tree") || exit
  else
    merged=$(git commit-tree "$signing" -F "$scratch/message" -p "$base" -p "$1" "$tree") || exit
  fi
fi

# Both ways only ever move the branch forward, so a commit that has come meanwhile is not lost.
if [ -n "$5" ]; then
  [ "$(git -C "$5" symbolic-ref HEAD)" = "$2" ] || exit
  [ "$(git rev-parse "$2")" = "$base" ] || exit 70
  git -C "$5" merge --ff-only --no-squash --no-autostash --no-overwrite-ignore "$merged" || exit 73
else
  git fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules . "$merged:$2"
fi
