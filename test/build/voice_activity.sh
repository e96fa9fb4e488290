#!/usr/bin/env bash
# Runs the voice activity example as a user would, on recordings made from the model's input.npy.
#
#   test/build/voice_activity.sh PROGRAM MODEL_FOLDER
set -euo pipefail
program=$1 model=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# Prints each argument as four big-endian bytes.
words() { printf '%b' "$(printf '%08x' "$@" | sed 's/../\\x&/g')"; }

# recording RATE CHANNELS: prints a Sun .au file of floats, which has the shortest header. Every channel is the input.
recording() {
  words 0x2e736e64 24 0xffffffff 6 "$1" "$2"
  local copies=
  for _ in $(seq "$2"); do copies+='&'; done
  printf '%b' "$(tail -c $((250 * 512 * 4)) "$model/input.npy" | od -An -v -tx4 -w4 | sed "s/.*/$copies/" | tr -d ' \n' |
    sed 's/../\\x&/g')"
}

# refuses WORDS ARGUMENT...
refuses() {
  local output
  if output=$("$program" "${@:2}" 2>&1); then return 1; fi
  grep -F -- "$1" <<<"$output"
}

set -x
segments=$("$program" "$model" | grep '^speech from')
for channels in 1 2; do
  (set +x && recording 16000 "$channels") >"$folder/speech.au"
  [[ $("$program" "$model" "$folder/speech.au") == "$segments" ]]
done
(set +x && recording 44100 1) >"$folder/fast.au"
refuses 'needs 16000' "$model" "$folder/fast.au"
refuses absent.wav "$model" "$folder/absent.wav"
refuses weights.safetensors "$folder"
