# Tells Perch each command's exit status, through an option on this tmux pane.
__perch_note() { __perch_command=$1 }
__perch_report() {
  local code=$?
  if [[ -n $TMUX_PANE && -n $__perch_command ]]; then
    : "$(command tmux set -p -t "$TMUX_PANE" @perch_exit "$$.$((++__perch_count)) $code ${__perch_command[1,300]} " 2>&1)"
  fi
  __perch_command=
}
autoload -Uz add-zsh-hook
add-zsh-hook preexec __perch_note
add-zsh-hook precmd __perch_report
