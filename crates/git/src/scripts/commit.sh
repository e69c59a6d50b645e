# shellcheck shell=sh disable=SC2154
# Commits all files with the message $1. If $2 is not empty, they must still be that tree.

printf '%s\n' "$1" >"$scratch/message" || exit
(
  use_a_copy_of_the_index && stage && tree=$(git write-tree) || exit
  [ -z "$2" ] || [ "$tree" = "$2" ] || exit 70
  [ "$tree" != "$(git rev-parse --quiet --verify 'HEAD^{tree}')" ] || exit 71
  git commit --cleanup=whitespace --file="$scratch/message"
) || exit
git reset --quiet || exit 75
