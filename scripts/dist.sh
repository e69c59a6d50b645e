#!/usr/bin/env bash
# Packs the release binary, which holds the whole app, with the manual into an archive, beside its checksum.
# Usage: scripts/dist.sh BINARY [FOLDER], where the folder is dist/ by default.
set -euo pipefail
cd "$(dirname "$0")/.."

binary=$1
folder=${2:-dist}
# `cargo binstall` and install.sh look for the archive by this name.
name=perch-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$folder" "$stage/$name"
cp -R "$binary" README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs "$stage/$name"
tar -C "$stage" -czf "$folder/$name.tar.gz" "$name"
(cd "$folder" && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$folder/$name.tar.gz"
