#!/bin/sh
# Starts a new pane's program. The folder comes as an argument, since tmux would expand formats in that of `-c`.
export PERCH_FOLDER="$1" PATH="$2" PERCH_COMMAND="$3" PERCH_PANE="$TMUX_PANE" PERCH_SOCKET="${TMUX%,*,*}"
PERCH_TMUX=$(command -v tmux)
export PERCH_TMUX
shell=${SHELL:-sh}
mark() { tmux set-option -p -t "$PERCH_PANE" "$@"; }

# In POSIX mode bash reads no start-up file but $ENV, which here reads the usual ones itself.
# shellcheck disable=SC2016
bash_login='exec 9<&-; unset ENV; set +o posix; shopt -u inherit_errexit
[ "$HISTFILE" != ~/.sh_history ] || HISTFILE=~/.bash_history
[ ! -r /etc/profile ] || . /etc/profile
if [ -r ~/.bash_profile ]; then . ~/.bash_profile
elif [ -r ~/.bash_login ]; then . ~/.bash_login
elif [ -r ~/.profile ]; then . ~/.profile
fi'
# zsh looks for each start-up file in the folder that ZDOTDIR names at that moment.
# shellcheck disable=SC2016
zsh_login='command rm -r -- "$ZDOTDIR"
if [[ -n $PERCH_ZDOTDIR ]]; then ZDOTDIR=$PERCH_ZDOTDIR; else unset ZDOTDIR; fi; unset PERCH_ZDOTDIR
[[ ! -r ${ZDOTDIR:-~}/.zshenv ]] || source ${ZDOTDIR:-~}/.zshenv'

# Starts a login shell that reports exit statuses, without a change to the user's files.
# shellcheck disable=SC2016
exec_with_integration() {
  case ${shell##*/} in
    bash)
      "$shell" -c '((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))' || return
      ENV=/dev/fd/9 exec "$shell" --posix -l 9<<END
$bash_login
$1
END
      ;;
    zsh)
      folder=$(mktemp -d) && printf '%s\n%s' "$zsh_login" "$2" >"$folder/.zshenv" || return
      export PERCH_ZDOTDIR="$ZDOTDIR"
      ZDOTDIR=$folder exec "$shell" -l
      ;;
    fish) exec "$shell" -l -C "$3" ;;
  esac
}

# A program that fails stays on show.
mark remain-on-exit failed
cd -- "$PERCH_FOLDER" || exit

# A new worktree is set up first, with the user's variables. Its script is removed once it has run well, so that a
# restart of the pane runs it again only if it has failed.
if [ -f "$7" ]; then
  # shellcheck disable=SC2016,SC2089,SC2090
  export PERCH_SETUP_FILE="$7" PERCH_SETUP='
    "$PERCH_TMUX" -S "$PERCH_SOCKET" set-option -p -t "$PERCH_PANE" @perch_starting setting-up
    cd "$PERCH_FOLDER" && sh "$PERCH_SETUP_FILE" && rm -f "$PERCH_SETUP_FILE"'
  mark @perch_starting set-up
  "$shell" -i -c "sh -c 'eval \"\$PERCH_SETUP\"'; exit"
  [ ! -f "$7" ] || exit 1
  unset PERCH_SETUP PERCH_SETUP_FILE
fi

# Start-up files may change the folder, or put another shell in this one's place. Perch sees to that by these marks.
if [ -z "$PERCH_COMMAND" ]; then
  mark @perch_starting "$(pwd -P)"
  exec_with_integration "$4" "$5" "$6"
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
