#!/usr/bin/env bash
# Installs what is missing to build and run Perch, and says what it does.
# With `test`, also what the checks and browser tests need.
# Writes .tools/env, which the Makefile's recipes source.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly WASM=wasm32-unknown-unknown
readonly MIN_RUST_MINOR=95
readonly CONDA_RUST=1.96.0
readonly RUSTUP_SECONDS=120
tools=${PERCH_TOOLS:-$PWD/.tools}

say() { echo "setup: $*" >&2; }
fail() { say "$*" && exit 1; }
have() { command -v -- "$1" >/dev/null; }

as_root() {
  if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# Each argument is PROGRAM:DEBIAN:FEDORA:ARCH:HOMEBREW, the program and its package on each system.
install_missing() {
  local manager column entry fields packages=()
  for entry in apt-get:1 dnf:2 pacman:3 brew:4 none:0; do
    manager=${entry%:*} column=${entry#*:}
    have "$manager" && break
  done
  for entry in "$@"; do
    IFS=: read -ra fields <<<"$entry"
    have "${fields[0]}" || [[ -z ${fields[column]:-} ]] || packages+=("${fields[column]}")
  done
  ((${#packages[@]})) || return 0

  say "installing ${packages[*]}"
  case $manager in
    apt-get) as_root apt-get update -qq && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}" ;;
    dnf) as_root dnf install -y "${packages[@]}" ;;
    pacman) as_root pacman -S --needed --noconfirm "${packages[@]}" ;;
    brew) brew install "${packages[@]}" ;;
    *) false ;;
  esac || fail "could not install ${packages[*]}. Install them, and run this again."
}

has_wasm() { [[ -d $("$1" --print sysroot 2>/dev/null)/lib/rustlib/$WASM ]]; }

rust_is_recent() {
  have cargo && (($(rustc --version | cut -d. -f2) >= MIN_RUST_MINOR))
}

conda_rust() {
  has_wasm "$tools/rust/bin/rustc" && return
  have micromamba || return 1
  say "installing Rust $CONDA_RUST with the WASM target into $tools/rust"
  micromamba create -y -q -p "$tools/rust" -c conda-forge "rust=$CONDA_RUST" "rust-std-$WASM=$CONDA_RUST" >&2
}

# Without a network, rustup waits for ever. macOS has no `timeout`, but it has Perl.
rustup_briefly() {
  have rustup || return 1
  say "running rustup $*"
  perl -e 'alarm shift; exec @ARGV' "$RUSTUP_SECONDS" rustup "$@"
}

# Prints the lines of .tools/env.
choose_rust() {
  if ! rust_is_recent; then
    conda_rust || fail "Perch needs Rust 1.$MIN_RUST_MINOR or later. Install it from https://rustup.rs, or run 'rustup update'."
    printf "export PATH=%q:\$PATH\n" "$tools/rust/bin"
  elif has_wasm rustc; then
    :
  elif conda_rust; then
    printf 'export PERCH_WASM_TOOLCHAIN=%q\n' "$tools/rust"
  elif ! rustup_briefly target add "$WASM" >&2; then
    fail "could not get the WASM target. Run 'rustup target add $WASM', and then this again."
  fi
}

set_up_tests() {
  have chromium-browser || have google-chrome || [[ -n ${CHROMIUM:-} ]] || install_missing chromium:chromium:chromium:chromium:chromium
  install_missing node:nodejs:nodejs:nodejs:node npm:npm:npm:npm:node shellcheck:shellcheck:ShellCheck:shellcheck:shellcheck \
    zsh:zsh:zsh:zsh:zsh fish:fish:fish:fish:fish openssl:openssl:openssl:openssl:openssl@3 \
    xclip:xclip:xclip:xclip: Xvfb:xvfb:xorg-x11-server-Xvfb:xorg-server-xvfb: git:git:git:git:git \
    luacheck:lua-check:luacheck:luacheck:luacheck luarocks:luarocks:luarocks:luarocks:luarocks lua5.4:lua5.4:lua:lua:lua@5.4
  install_missing pkg-config:pkg-config:pkgconf:pkgconf:pkgconf
  pkg-config --exists lua5.4 || pkg-config --exists lua || install_missing -:liblua5.4-dev:lua-devel::
  [[ -x /usr/sbin/nginx ]] || install_missing nginx:nginx-light:nginx:nginx:nginx
  install_missing ssh:openssh-client:openssh-clients:openssh:openssh ps:procps:procps-ng:procps-ng: sqlite3:sqlite3:sqlite:sqlite:sqlite \
    gh:gh:gh:github-cli:gh
  if [[ ! -x /usr/sbin/sshd ]]; then
    # Debian would start it on port 22. The tests start their own, on loopback.
    ! have apt-get || { say "keeping sshd from starting, with /etc/ssh/sshd_not_to_be_run" && as_root touch /etc/ssh/sshd_not_to_be_run; }
    install_missing -:openssh-server:openssh-server:openssh:
  fi
  if ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
    rustup_briefly component add clippy rustfmt || fail "the checks need clippy and rustfmt."
  fi
  if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
    say "installing the JavaScript checkers and Playwright"
    npm ci --no-audit --no-fund --loglevel=error
  fi
}

install_missing tmux:tmux:tmux:tmux:tmux cc:build-essential:gcc:base-devel: bwrap:bubblewrap:bubblewrap:bubblewrap:
mkdir -p .tools
choose_rust >.tools/env
# shellcheck source=/dev/null
source .tools/env
[[ ${1:-} != test ]] || set_up_tests
