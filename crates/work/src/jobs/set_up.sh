# shellcheck shell=sh
# Runs a worktree's set-up, the command $1. If that fails, the user says whether the work goes on without it.

printf 'Setting up: %s\n' "$1"
sh -c "$1" && exit
printf '\nThe set-up has failed with status %s.\nGo on without it? [y/N] ' "$?"
read -r answer
case $answer in [yY]*) exit 0 ;; *) exit 1 ;; esac
