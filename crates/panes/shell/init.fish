# Tells Perch each command's exit status, through an option on this tmux pane.
function __perch_report --on-event fish_postexec
    set -l code $status
    set -q TMUX_PANE; or return
    set -g __perch_count (math 0$__perch_count + 1)
    set -l text (string sub --length 300 -- $argv[1])
    set -l ignored (command tmux set -p -t $TMUX_PANE @perch_exit "$fish_pid.$__perch_count $code $text " 2>&1)
end
