#!/usr/bin/env bash
# Runs the tests of one folder under crates/. Further arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

crate=${1:-}
if [[ -z $crate || ! -d crates/$crate ]]; then
  echo "Name a folder under crates/, as in: make test-crate CRATE=chat" >&2
  exit 2
fi
shift

targets=(--lib)
shopt -s nullglob
for test in "crates/$crate"/tests/*.rs "crates/$crate"/tests/*/main.rs; do
  targets+=(--test "$(basename "${test%/main.rs}" .rs)")
done

# With the binary's package named too, every dependency has the features that `make run` has built it with.
# None of that package's own targets is selected, so it is not built.
exec cargo test --package perch --package "perch-$crate" "${targets[@]}" "$@"
