#!/bin/sh
# Installs Perch, or upgrades it, also while it runs.
#
#   install.sh [SOURCE]
#
# SOURCE is the address or the folder of a release's archives, one of those archives, or a binary. PREFIX/bin is where it goes, by default
# ~/.local/bin.
set -eu

# The release workflow puts the release's own address here.
RELEASE=

fail() { echo "install: $*" >&2 && exit 1; }

this_target() {
  case $(uname -s)-$(uname -m) in
    Linux-x86_64) echo x86_64-unknown-linux-gnu ;;
    Linux-aarch64 | Linux-arm64) echo aarch64-unknown-linux-gnu ;;
    Darwin-x86_64) echo x86_64-apple-darwin ;;
    Darwin-arm64) echo aarch64-apple-darwin ;;
    *) fail "there is no archive for $(uname -sm). Build Perch with \`make install\`." ;;
  esac
}

fetch() {
  case $source in
    *://*) curl --fail --silent --show-error --location --output "$stage/$1" "$source/$1" ;;
    *) cp "$source/$1" "$stage/$1" ;;
  esac || fail "cannot get $source/$1."
}

checksum_of() {
  if command -v sha256sum >/dev/null; then sha256sum <"$1"; else shasum -a 256 <"$1"; fi | cut -d' ' -f1
}

unpack() {
  target=$(this_target)
  archive=perch-$target.tar.gz
  fetch "$archive"
  fetch "$archive.sha256"
  [ "$(checksum_of "$stage/$archive")" = "$(cut -d' ' -f1 "$stage/$archive.sha256")" ] ||
    fail "$archive does not match its checksum, so nothing was installed. Try again."
  tar -C "$stage" -xzf "$stage/$archive" "perch-$target/perch"
  binary=$stage/perch-$target/perch
}

# A running program's file cannot be written to, but another can take its name.
put_in_place() {
  if ! { mkdir -p "$folder" && cp "$binary" "$next" && chmod 755 "$next"; }; then
    fail "cannot write in $folder. Set PREFIX to a folder of yours."
  fi
  version=$("$next" --version) || fail "the new binary does not run here, so nothing was installed."
  mv -f "$next" "$folder/perch"
}

say_what_is_next() {
  echo "$version is installed as $folder/perch."
  case :$PATH: in
    *:"$folder":*) command=perch ;;
    *) command=$folder/perch && echo "$folder is not on your PATH." ;;
  esac
  case $command in *' '*) command="'$command'" ;; esac
  if [ "$is_upgrade" ]; then
    echo "A Perch that is running stays as it is until it restarts. To restart the service, run: $command service install"
  else
    echo "Next, run: $command setup"
  fi
}

# All is done in a function, so that a download of this script that breaks off runs nothing.
main() {
  source=${1:-$RELEASE}
  case $source in
    '' | -*) fail "name the address or the folder of a release, as in: install.sh dist" ;;
    *.tar.gz) source=$(dirname "$source") ;;
  esac
  folder=${PREFIX:-$HOME/.local}/bin
  # Some shells pass `PREFIX=~/opt` on as it is written.
  case $folder in \~/*) folder=$HOME/${folder#??} ;; esac
  next=$folder/.perch.$$
  is_upgrade=
  [ ! -e "$folder/perch" ] || is_upgrade=yes
  stage=$(mktemp -d)
  trap 'rm -rf "$stage" "$next"' EXIT

  if [ -f "$source" ]; then binary=$source; else unpack; fi
  put_in_place
  say_what_is_next
}

main "$@"
