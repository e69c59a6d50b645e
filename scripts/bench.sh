#!/usr/bin/env bash
# Measures Perch beside its peers, and rewrites the table in docs/measurements.md. Linux only.
# Usage: PERCH_BIN=target/release/perch scripts/bench.sh [ROW...], where a ROW is a file's name in bench/rows.
# BENCH_OUT names another file for the table. BENCH_QUICK=1 shortens every row, so that its figures mean little.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
readonly PEERS=(
  @earendil-works/pi-coding-agent@1.11.0
  @openai/codex@0.177.4
  opencode-ai@1.19.5
  @opencode-ai/plugin@1.19.3
  @twsxtd/hapi@0.30.7
  @gbasin/agentboard-linux-x64@0.13.0
)

say() { echo "bench: $*" >&2; }
fail() { say "$*" && exit 1; }

has_node() { node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; }

# pi needs Node 22, and so does the row that fills SQLite.
install_node() {
  has_node && return
  PATH=$peers/node/bin:$PATH
  has_node && return
  say "installing Node 22 into $peers/node"
  micromamba create -y -q -p "$peers/node" --override-channels -c conda-forge nodejs=22 >&2 ||
    say "could not install Node 22 with micromamba, so some figures will be missing."
  hash -r
}

# One at a time, so that a failure costs only that peer's figures.
install_peer() {
  local folder=$peers/node_modules/${1%@*}
  grep -qsF "\"version\": \"${1##*@}\"" "$folder/package.json" && return
  say "installing $1"
  npm install --prefix "$peers" --save-exact --no-audit --no-fund --no-update-notifier --loglevel error "$1" >&2 && return
  say "could not install $1, so it is not measured."
  rm -rf "$folder"
}

[[ -x ${PERCH_BIN:-} ]] || fail "set PERCH_BIN to the binary to measure."
for program in tmux curl perl ssh /usr/sbin/sshd; do
  type -P "$program" >/dev/null || fail "this needs $program."
done
type -P time >/dev/null || fail "this needs GNU time, not the shell's own. Install the package \`time\`."
[[ -d $root/node_modules/@playwright/test ]] || fail "this needs Playwright. Run \`make setup-tests\`."

mkdir -p "${PERCH_TOOLS:-$root/.tools}/peers"
peers=$(realpath "${PERCH_TOOLS:-$root/.tools}/peers")
install_node
for peer in "${PEERS[@]}"; do install_peer "$peer"; done

PERCH_BIN=$(realpath "$PERCH_BIN")
# Node 20 has WebSocket only behind this flag.
PERCH_BIN=$PERCH_BIN BENCH_PEERS=$peers exec node --experimental-websocket --disable-warning=ExperimentalWarning \
  "$root/bench/main.js" "$@"
