#!/usr/bin/env bash
# Fuzzes the parsers that Perch has of its own with libFuzzer, which is guided by coverage.
# Usage: scripts/fuzz.sh [SECONDS for each]. What is checked stands in each crate's src/fuzz.rs.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-180}
tools=${PERCH_TOOLS:-$PWD/.tools}
# The harness is written here and not kept in the repository, where `cargo install --git` would find its binaries.
harness=${CARGO_TARGET_DIR:-$PWD/target}/fuzz
# Each entry is a crate, and a folder with samples for its fuzzer to start from, if it has any.
readonly TARGETS=(
  config:crates/config/data/agents
  git:
  host:
  llm:crates/llm/samples
  panes:
  permit:
  render:docs
  screen:crates/panes/screens
  transcripts:crates/transcripts/tests/recorded
)

write_harness() {
  mkdir -p "$harness"
  cp Cargo.lock "$harness"
  {
    printf '[package]\nname = "perch-fuzz"\nedition = "2024"\nmetadata.cargo-fuzz = true\n\n[workspace]\n\n'
    printf '[profile.release]\nopt-level = 1\ndebug = false\n\n[dependencies]\nlibfuzzer-sys = "0.4"\n'
    for crate in "${TARGETS[@]%%:*}"; do printf 'perch-%s.path = "%s"\n' "$crate" "$PWD/crates/$crate"; done
    for crate in "${TARGETS[@]%%:*}"; do printf '\n[[bin]]\nname = "%s"\npath = "%s.rs"\n' "$crate" "$crate"; done
  } >"$harness/Cargo.toml"
  for crate in "${TARGETS[@]%%:*}"; do
    printf '#![no_main]\nlibfuzzer_sys::fuzz_target!(|bytes: &[u8]| perch_%s::fuzz::check(bytes));\n' "$crate" >"$harness/$crate.rs"
  done
}

# A recorded screen is a field of a JSON file, and a record is too long to mutate whole.
write_corpus() {
  local corpus=$harness/corpus/$1
  mkdir -p "$corpus"
  [[ -n $2 ]] || return 0
  find "$2" -type f \( -name '*.md' -o -name '*.json*' \) | while read -r file; do
    case $file in
      *.json) node -p 'JSON.parse(fs.readFileSync(0)).screen ?? ""' <"$file" >"$corpus/${file//\//-}" ;;
      *.jsonl) split -l 4 -a 4 "$file" "$corpus/${file//\//-}" ;;
      *) cp "$file" "$corpus/${file//\//-}" ;;
    esac
  done
}

PATH=$PATH:$tools/fuzz/bin
command -v cargo-fuzz >/dev/null || cargo install --locked --debug --root "$tools/fuzz" cargo-fuzz
write_harness
for target in "${TARGETS[@]}"; do
  crate=${target%%:*}
  write_corpus "$crate" "${target#*:}"
  # Sanitizers need a nightly compiler, and these parsers have no unsafe code for them to check.
  cargo fuzz run --fuzz-dir "$harness" --target-dir "$harness/target" --sanitizer none --codegen-units 16 "$crate" -- \
    -max_total_time="$seconds" -max_len=20000 -timeout=10 -verbosity=0 -print_final_stats=1
done
