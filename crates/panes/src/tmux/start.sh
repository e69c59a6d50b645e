#!/bin/sh
# Starts a new pane's program. The folder comes as an argument, since tmux would expand formats in that of `-c`.
export PERCH_FOLDER="$1" PATH="$2" PERCH_COMMAND="$3" PERCH_PANE="$TMUX_PANE" PERCH_SOCKET="${TMUX%,*,*}"
PERCH_TMUX=$(command -v tmux)
export PERCH_TMUX
shell=${SHELL:-sh}
mark() { tmux set-option -p -t "$PERCH_PANE" "$@"; }

# A program that fails stays on show.
mark remain-on-exit failed
cd -- "$PERCH_FOLDER" || exit

# Start-up files may change the folder, or put another shell in this one's place. Perch sees to that by these marks.
if [ -z "$PERCH_COMMAND" ]; then
  mark @perch_starting "$(pwd -P)"
  exec "$shell" -l
fi
mark @perch_starting command

# An interactive shell runs the command, so that it has the user's variables and aliases.
# shellcheck disable=SC2016
begin='"$PERCH_TMUX" -S "$PERCH_SOCKET" set-option -pu -t "$PERCH_PANE" @perch_starting; cd "$PERCH_FOLDER" || exit 1'
case ${shell##*/} in
  # These have a syntax of their own, so they hand over to sh.
  nu | elvish | xonsh | pwsh) exec "$shell" -i -c "sh -c '$begin; eval \"\$PERCH_COMMAND\"'" ;;
  *) exec "$shell" -i -c "$begin
$PERCH_COMMAND" ;;
esac
