#!/usr/bin/env bash
# Tests Perch with real coding agents and a scripted model. Linux only. It installs the agents, so CI does not run it.
# Usage: PERCH_BIN=target/debug/perch scripts/test-agents.sh [PLAYWRIGHT ARGUMENT...], such as `approvals -g codex`.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
# A user's PATH often lacks the folders that hold `ip`.
PATH=$PATH:/usr/sbin:/sbin

say() { echo "test-agents: $*" >&2; }
fail() { say "$*" && exit 1; }

has_node() { node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; }

install_node() {
  has_node && return
  PATH=$tools/node/bin:$PATH
  has_node && return
  say "installing Node 22 into $tools/node"
  micromamba create -y -q -p "$tools/node" --override-channels -c conda-forge nodejs=22 >&2 ||
    fail "the agents need Node 22, and micromamba could not install it."
  hash -r
}

install_agent() {
  local name=${1%@*} version=${1##*@}
  grep -qsF "\"version\": \"$version\"" "$tools/node_modules/$name/package.json" && return
  say "installing $1"
  npm install --prefix "$tools" --save-exact --no-audit --no-fund --no-update-notifier --loglevel error "$1" >&2
}

# Runs a command with no network but a loopback of its own. Whatever the command leaves running ends with it.
isolated() {
  # Only root may switch loopback on, so the command gets the user's own id back afterwards.
  # The shell stays as process 1, since somebody must collect the processes whose parents have ended.
  local steps
  steps="ip link set lo up && unshare --map-user=$UID --map-group=$(id -g) \"\$@\"; exit"
  unshare --map-root-user --net --pid --mount-proc --kill-child bash -c "$steps" bash "$@"
}

[[ -x ${PERCH_BIN:-} ]] || fail "set PERCH_BIN to the binary to test."
for program in tmux git ip unshare; do
  type -P "$program" >/dev/null || fail "this needs $program."
done
[[ -d $root/node_modules/@playwright/test ]] || fail "this needs Playwright. Run \`make setup-tests\`."
isolated true || fail "this needs user namespaces, to keep the agents off the network."

mkdir -p "${PERCH_TOOLS:-$root/.tools}/agents"
tools=$(realpath "${PERCH_TOOLS:-$root/.tools}/agents")
install_node
packages=$(node "$root/end2end/agents/support/print-packages.js")
for package in $packages; do install_agent "$package"; done

PERCH_BIN=$(realpath "$PERCH_BIN")
export PERCH_BIN PATH=$tools/node_modules/.bin:$PATH
isolated "$root/node_modules/.bin/playwright" test --config "$root/end2end/agents" "$@"
