#!/usr/bin/env bash
# An agent's input box with the habits of real ones: Enter completes a mention, breaks the line after a backslash, and
# is lost once if the agent is slow. It writes each message that it takes to the file `got`.
# Usage: agent.sh plain|slow|deaf
style=$1
rule=$(printf '─%.0s' {1..100})
draft='' taken=''

draw() {
  printf '\e[?2004h\e[H\e[J%s\n%s\n> %s\e7\n%s\n  ready\e8' "$taken" "$rule" "${draft//$'\n'/$'\n'  }" "$rule"
}

enter() {
  case $style:$draft in
    deaf:*) ;;
    slow:*) style=plain draft+=$'\n' ;;
    *\\) draft=${draft%\\}$'\n' ;;
    *@*[!\ ]) draft="${draft/@/} " ;;
    *:/exit) exit ;;
    *) draft=${draft%"${draft##*[![:space:]]}"} && echo "$draft" >>got && taken+="You said: $draft"$'\n' draft='' ;;
  esac
}

stty -icanon -echo
draw
while IFS= read -rsn1 key; do
  case $key in
    $'\e') read -rsn5 ;;
    '') enter ;;
    *) draft+=$key ;;
  esac
  read -t 0 || draw
done
