#!/usr/bin/env bash
# A menu that behaves in one of the ways that real programs do, and then asks again about another
# command, so that a key too many shows. Usage: menu.sh digit|move|arrows|ticks|buttons
style=$1
labels=(Yes 'Yes, always' No)
[[ $style == ticks ]] && labels=(Apples Pears Plums)

draw() {
  local frame=$'\e[H\e[J'" $1"$'\n\n Run it?\n' index pointer
  for index in 0 1 2; do
    pointer=' '
    ((index == cursor)) && pointer='❯'
    case $style in
      buttons) ((index == cursor)) && frame+=$'   \e[44m'"${labels[index]}"$'\e[0m' || frame+="   ${labels[index]}" ;;
      arrows) frame+=" $pointer ${labels[index]}"$'\n' ;;
      ticks) frame+=" $pointer [${ticks[index]}] ${labels[index]}"$'\n' ;;
      *) frame+=" $pointer $((index + 1)). ${labels[index]}"$'\n' ;;
    esac
  done
  printf '%s\n\n enter to pick' "$frame"
}

stty -icanon -echo
printf '\e[?25l'
for command in 'make first' 'make second' 'make third'; do
  cursor=0 ticks=(x ' ' ' ')
  while true; do
    # A terminal that has gone has chosen nothing.
    draw "$command" || exit
    IFS= read -rsn1 key || exit
    [[ $key == $'\e' ]] && read -rsn2 key
    echo "${key:-Enter}" >>keys
    case $style:$key in
      *:'[B' | buttons:'[C') ((cursor < 2 && ++cursor)) ;;
      *:'[A' | buttons:'[D') ((cursor > 0 && cursor--)) ;;
      digit:[1-3]) cursor=$((key - 1)) && break ;;
      move:[1-3]) cursor=$((key - 1)) ;;
      ticks:' ') [[ ${ticks[cursor]} == x ]] && ticks[cursor]=' ' || ticks[cursor]=x ;;
      *:) break ;;
    esac
  done
  [[ $style == ticks ]] && cursor=$(printf %s "${ticks[@]}")
  echo "$command: $cursor" >>chosen
done
