# shellcheck shell=sh
# Runs the function `job` in a pane, and leaves its status and all that it has printed beside this script.

in_this_pane() { "$PERCH_TMUX" -S "$PERCH_SOCKET" "$@" -t "$PERCH_PANE"; }
printed() { in_this_pane capture-pane -p -J -S -2000; }

# What the user's start-up files have printed is no part of it.
printf '\033[H\033[2J\033[3J'
GPG_TTY=$(tty)
export GPG_TTY GIT_PAGER=cat GIT_EDITOR=true

# Ctrl-C ends the job, and not this script.
trap : INT
(job "$@")
status=$?

# tmux may not have read all of the output yet, so a last line is waited for.
last="[ended with status $status]"
printf '\n%s\n' "$last"
for _ in 1 2 3 4 5; do
  printed | grep -qF "$last" && break
  sleep 1
done
umask 077
{ echo "$status" && printed | grep -vF "$last"; } >"$0.part"
mv "$0.part" "$0.result"

# Perch closes the pane once it has the result. If Perch has gone, the pane closes by itself.
sleep 30
