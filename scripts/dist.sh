#!/usr/bin/env bash
# Packs the release binary, which holds the whole app, with the manual into dist/, beside its checksum.
set -euo pipefail
cd "$(dirname "$0")/.."

binary=$1
# `cargo binstall` and install.sh look for the archive by this name.
name=perch-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist "$stage/$name"
cp -R "$binary" README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs "$stage/$name"
tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
(cd dist && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "dist/$name.tar.gz"
