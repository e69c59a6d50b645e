#!/usr/bin/env bash
# Packs the release binary, which holds the whole app, with the manual into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

binary=$1
name=perch-$("$binary" --version | cut -d' ' -f2)-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist "$stage/$name"
cp -R "$binary" README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs "$stage/$name"
tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
echo "dist/$name.tar.gz"
