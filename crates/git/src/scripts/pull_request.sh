# shellcheck shell=sh
# With the program $1, opens a pull request from the branch $2 into $3, with the title $4 and the body $5.
# It prints the request's address last, also if one was open already.

command -v "$1" >/dev/null || exit 76
export GH_PROMPT_DISABLED=1 GH_NO_UPDATE_NOTIFIER=1 GH_PAGER=cat NO_PROMPT=1 GLAB_CHECK_UPDATE=false
if [ "$1" = glab ]; then
  glab mr create --yes --source-branch="$2" --target-branch="$3" --title="$4" --description="$5"
  exit
fi
open=$(gh pr list --head="$2" --base="$3" --state=open --json=url --jq='.[0].url // ""') || exit
if [ -n "$open" ]; then
  printf '%s\n' "$open"
else
  gh pr create --head="$2" --base="$3" --title="$4" --body="$5"
fi
