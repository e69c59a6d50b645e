# shellcheck shell=bash
# Tells Perch each command's exit status, through an option on this tmux pane. Needs bash 4.4.
__perch_report() {
  local status=$? count='\#' entry text=
  count=${count@P}
  entry=$(HISTTIMEFORMAT='' builtin history 1)
  if [[ -n $TMUX_PANE && -n $__perch_count && $count != "$__perch_count" ]]; then
    # A command that is kept out of the history is kept from Perch too.
    [[ $entry != "$__perch_entry" && $entry =~ ^\ *[0-9]+\*?\ +(.*) ]] && text=${BASH_REMATCH[1]}
    : "$(command tmux set -p -t "$TMUX_PANE" @perch_exit "$$.$count $status ${text:0:300} " 2>&1)"
  fi
  __perch_count=$count __perch_entry=$entry
  return "$status"
}
[[ $PROMPT_COMMAND == *__perch_report* ]] || PROMPT_COMMAND="__perch_report${PROMPT_COMMAND:+;$PROMPT_COMMAND}"
