#!/usr/bin/env bash
# Runs dictation and a call in Chromium, with synthesised speech and the real whisper.cpp. The first run installs both.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly SENTENCE="Run the tests in the second pane, and tell me which ones fail."
readonly VOICE=rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx
tools=${PERCH_TOOLS:-$PWD/.tools}
mkdir -p "$tools/voice/source" "$tools/voice/path"
folder=$(cd "$tools/voice" && pwd)
bin=$folder/env/bin

fetch() { curl -fsSL --retry 3 -o "$folder/source/$2" "https://huggingface.co/$1"; }

if [[ ! -x $bin/piper ]]; then
  micromamba create -y -q -p "$folder/env" --override-channels -c conda-forge whisper.cpp python=3.12 pip >&2
  "$bin/pip" install -q piper-tts safetensors numpy
fi
if [[ ! -f $folder/speech.wav ]]; then
  for file in model.safetensors config.json vocab.json preprocessor_config.json; do
    fetch "openai/whisper-tiny/resolve/main/$file" "$file"
  done
  "$bin/python" scripts/whisper_to_ggml.py "$folder/source" "$folder/ggml-tiny.bin"
  fetch "$VOICE" voice.onnx
  fetch "$VOICE.json" voice.onnx.json
  "$bin/piper" -m "$folder/source/voice.onnx" -f "$folder/source/said.wav" <<<"$SENTENCE"
  # The call greets before it listens, and a clip ends only after a pause.
  "$bin/python" - "$folder/source/said.wav" "$folder/speech.wav" <<'END'
import sys, wave
with wave.open(sys.argv[1]) as said, wave.open(sys.argv[2], "w") as padded:
    padded.setparams(said.getparams())
    silence = bytes(2 * 4 * said.getframerate())
    padded.writeframes(silence + said.readframes(said.getnframes()) + silence)
END
  rm -r "$folder/source"
fi

ln -sf "$bin/whisper-cli" "$folder/path/whisper-cli"
PATH=$folder/path:$PATH PERCH_LIVE_VOICE=$folder npx playwright test --config end2end/live "$@"
