#!/usr/bin/env bash
# Runs the `live` tests against a real llama.cpp with a small model. The first run installs both.
# With arguments, runs that command instead, with the server's address in PERCH_LIVE_URL.
# PERCH_LIVE_MODEL and PERCH_LIVE_CONTEXT choose another model of the same family, and another size of its context.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly MODEL=${PERCH_LIVE_MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}
readonly MODEL_FILES=(config.json model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json)
# Small, so that a test can overflow it.
readonly CONTEXT_TOKENS=${PERCH_LIVE_CONTEXT:-2048}
readonly START_SECONDS=120
tools=${PERCH_TOOLS:-$PWD/.tools}
mkdir -p "$tools/live"
live=$(cd "$tools/live" && pwd)
bin=$live/env/bin
weights=$live/${MODEL##*/}.gguf
server=

say() { echo "test-live: $*" >&2; }
fail() { say "$*" && exit 1; }

stop_server() {
  [[ -n $server ]] || return 0
  kill "$server" 2>/dev/null || true
  wait "$server" 2>/dev/null || true
  server=
}
trap stop_server EXIT

# The system picks it. macOS has no `ss`, but it has Perl.
free_port() {
  perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport'
}

# Starts the command in the background, and returns once the address answers.
start_server() {
  local address=$1 deadline=$((SECONDS + START_SECONDS))
  shift
  "$@" >"$live/server.log" 2>&1 &
  server=$!
  until curl -fs --noproxy '*' --max-time 5 -o /dev/null "$address"; do
    if ! kill -0 "$server" 2>/dev/null || ((SECONDS > deadline)); then
      fail "the server did not start. See $live/server.log."
    fi
    sleep 0.2
  done
}

install_programs() {
  [[ -x $bin/llama-server && -x $bin/ollama ]] && return
  command -v micromamba >/dev/null || fail "this needs micromamba, to install llama.cpp from conda-forge."
  say "installing llama.cpp and ollama into $live/env"
  micromamba create -y -q -p "$live/env" --override-channels -c conda-forge 'llama.cpp=*=cpu*' 'ollama=*=cpu*' >&2
}

# The model comes as safetensors, and llama.cpp reads GGUF. Ollama converts it without Python or PyTorch.
install_model() {
  [[ -f $weights ]] && return
  local work=$live/import file host blob
  say "fetching $MODEL"
  rm -rf "$work"
  mkdir -p "$work/source"
  for file in "${MODEL_FILES[@]}"; do
    curl -fsSL --retry 3 -o "$work/source/$file" "https://huggingface.co/$MODEL/resolve/main/$file"
  done
  echo "FROM ./source" >"$work/Modelfile"
  host=127.0.0.1:$(free_port)
  # Ollama keeps a key in its home, which must not be the user's.
  local ollama=(env "HOME=$work" "OLLAMA_HOST=$host" "OLLAMA_MODELS=$work/models" OLLAMA_NO_CLOUD=1 "$bin/ollama")
  start_server "http://$host/" "${ollama[@]}" serve
  "${ollama[@]}" create small -f "$work/Modelfile" >"$work/create.log" 2>&1 || fail "could not convert the model. See $work/create.log."
  blob=$("${ollama[@]}" show --modelfile small | sed -n 's/^FROM //p')
  stop_server
  mv "$blob" "$weights"
  rm -rf "$work"
}

install_programs
install_model
port=$(free_port)
start_server "http://127.0.0.1:$port/health" "$bin/llama-server" --model "$weights" --alias small \
  --host 127.0.0.1 --port "$port" --ctx-size "$CONTEXT_TOKENS" --parallel 1 --temp 0 --jinja --chat-template chatml
export PERCH_LIVE_URL=http://127.0.0.1:$port/v1
(($#)) || set -- cargo test --workspace --test live -- --ignored
"$@"
