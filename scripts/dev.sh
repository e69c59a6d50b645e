#!/usr/bin/env bash
# Serves Perch, and builds and restarts it whenever a source file is saved. Open pages reload by
# themselves when they reconnect to a server with other assets. Arguments go to `perch serve`.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

readonly SOURCES=(app crates frontend migrations public server style Cargo.toml)
binary=${CARGO_TARGET_DIR:-target}/debug/perch
built=$(mktemp)
server=

stop_server() {
  [[ -z $server ]] || { kill "$server" && wait "$server"; } 2>/dev/null
  server=
}
trap 'stop_server; rm -f "$built"' EXIT
trap 'exit 130' INT TERM

while true; do
  touch "$built"
  # After a failed build, the last good server goes on.
  if cargo build; then
    stop_server
    "$binary" serve "$@" &
    server=$!
  fi
  until [[ -n $(find "${SOURCES[@]}" -type f ! -name '.*' -newer "$built" -print -quit) ]]; do sleep 0.5; done
done
