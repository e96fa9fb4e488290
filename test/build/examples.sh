#!/usr/bin/env bash
# Runs one example as a user would. It downloads the example's model with examples/fetch. examples/meson.build makes a
# test of each call.
#
#   test/build/examples.sh PROGRAMS results NAME [SHARED]     holds it to PyTorch's results or a plain loop's
#   test/build/examples.sh PROGRAMS saved NAME [SHARED]       holds its saved program to its own results
set -euo pipefail
programs=$(realpath "$1") shared=${4:+$(realpath "$4")}
cd "$(dirname "$(realpath "$0")")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# example NAME ARGUMENT...
example() { if [[ $1 == wick ]]; then "$programs/inspect/wick" "${@:2}"; else "$programs/$1/$1" "${@:2}"; fi; }

# says STATUS WORDS COMMAND...: the command ends with that status, and its output has those words.
says() {
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  echo "expected status $1 and \"$2\", and got status $status and: $output"
  ((status == $1)) && grep -qF -- "$2" <<<"$output"
}

matches() { says 0 "matches PyTorch's" example "$@"; }
refuses() { says 1 "$1" example "${@:2}"; }

# Prints the folder of a model, which it downloads if need be. The lock keeps two tests from downloading it twice.
fetch() {
  local cache
  cache=$(flock test/build/examples.sh examples/fetch "$1") && echo "$cache/$1"
}

check_resnet18() {
  local model here=examples/resnet18
  model=$(fetch timm/resnet18.a1_in1k) || return
  local program=(resnet18 "$model" "$here/classes.txt")
  matches "${program[@]}" $here/hopper.png $here/expected.npy &&
    # JPEG decoders differ by a few grey levels, so only the class can agree.
    example "${program[@]}" $here/hopper.jpg | sed -n '1s/.*% //p' | diff - $here/expected_class.txt &&
    refuses "differs from PyTorch's" "${program[@]}" $here/hopper.jpg $here/expected.npy &&
    refuses 'cannot be read as an image' "${program[@]}" $here/classes.txt
}

check_feature_extractor() {
  local model here=examples/feature_extractor
  model=$(fetch timm/resnet18.a1_in1k) || return
  local program=(feature_extractor "$model" examples/resnet18/hopper.png)
  matches "${program[@]}" layer2.0 $here/expected.npy &&
    refuses "differs from PyTorch's" "${program[@]}" layer2.0.bn2 $here/expected.npy &&
    refuses 'calls no layer named layer5' "${program[@]}" layer5
}

check_flop_counter() { example flop_counter 64 | diff - examples/flop_counter/expected.txt; }

check_rewrite() { says 0 'replaced 3 matches, which leaves 3 silu and 1 sigmoid' example rewrite; }

check_sentence_embedding() {
  local model here=examples/sentence_embedding
  model=$(fetch sentence-transformers/all-MiniLM-L6-v2) || return
  matches sentence_embedding "$model" $here/expected.npy <$here/ids.txt &&
    refuses 'line 1 is not token ids' sentence_embedding "$model" <$here/sentences.txt &&
    refuses 30522 sentence_embedding "$model" <<<'101 40000 102' &&
    seq -s ' ' 257 | refuses 256 sentence_embedding "$model"
}

check_text_generation() {
  local model here=examples/text_generation
  model=$(fetch distilbert/distilgpt2) || return
  example text_generation "$model" $here/expected.npy <$here/ids.txt | diff - $here/expected_ids.txt
}

check_decode_loop() {
  local model here=examples/text_generation
  model=$(fetch distilbert/distilgpt2) || return
  example decode_loop "$model" <$here/ids.txt | diff - $here/expected_ids.txt &&
    # 13 is a full stop. Neither prompt has one, so each text ends at its first.
    example decode_loop "$model" 13 <$here/ids.txt | diff - <(sed 's/ 13 .*/ 13/' $here/expected_ids.txt) &&
    refuses 'not a number from 0 to 50256' decode_loop "$model" . <$here/ids.txt
}

check_chat() {
  local model here=examples/chat other=$scratch/other
  model=$(fetch HuggingFaceTB/SmolLM2-135M-Instruct) || return
  local program=(chat "$model") question='What is the capital of France?'
  mkdir "$other" && cp "$model/config.json" "$other" &&
    sed 's/"individual_digits": true/"individual_digits": false/' "$model/tokenizer.json" >"$other/tokenizer.json" &&
    "$programs/chat/check" "$model/tokenizer.json" $here/expected.json &&
    # As Notepad would save the turns. One more then fills the context.
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' $here/turns.txt && echo && seq -s ' ' 600; } >"$scratch/turns" &&
    ! example "${program[@]}" --bits 32 --temperature 0 <"$scratch/turns" >"$scratch/replies" 2>"$scratch/errors" &&
    diff "$scratch/replies" $here/expected.txt && grep 'line 5: the context is full' "$scratch/errors" &&
    says 0 Paris example "${program[@]}" --bits 4 --temperature 0 --max-tokens 16 <<<"$question" &&
    ! printf '%s\ncaf\xe9\n' "$question" | example "${program[@]}" --seed 1 --max-tokens 7 &>"$scratch/replies" &&
    cat "$scratch/replies" && grep -q Paris "$scratch/replies" && grep -q 'cut at --max-tokens 7' "$scratch/replies" &&
    grep -q 'line 2: the text is not UTF-8 at byte 4' "$scratch/replies" &&
    refuses 'individual_digits to be true, not false' chat "$other" </dev/null &&
    sed -i 's/"rope_theta": 100000/"rope_theta": 10000/' "$other/config.json" &&
    refuses 'rope_theta to be 100000, not 10000' chat "$other" </dev/null &&
    refuses 'config.json: cannot be opened' chat "$scratch" </dev/null &&
    refuses '--bits: must be 4, 8 or 32' "${program[@]}" --bits 16 </dev/null &&
    refuses '--seed: needs a value' "${program[@]}" --seed </dev/null &&
    refuses '--top-k: there is no such option' "${program[@]}" --top-k 5 </dev/null
}

check_denoise() {
  local folder=$shared/models/gtcrn
  local program=(denoise "$folder/gtcrn_simple.onnx")
  "$programs/denoise/check" "$folder" "$scratch" &&
    says 0 'denoised 2.048 s' example "${program[@]}" "$scratch/noisy.wav" "$scratch/again.wav" &&
    # The headers hold the time, so only the 32,768 samples are compared.
    cmp <(tail -c 131072 "$scratch/clean.wav") <(tail -c 131072 "$scratch/again.wav") &&
    refuses 'has 44100 samples a second' "${program[@]}" "$scratch/44100.wav" "$scratch/again.wav" &&
    refuses 'would overwrite the recording' "${program[@]}" "$scratch/noisy.wav" "$scratch/noisy.wav"
}

check_early_exit() {
  local here=examples/early_exit
  example early_exit $here/weights.safetensors examples/digits $here/expected.npy | diff - $here/expected.txt
}

# The counts are PyTorch's, and the program compares the probabilities itself.
check_swap_head() {
  example swap_head examples/digits examples/swap_head | diff - <(printf '349 of 360 %s are right\n' digits parities digits)
}

# learns NAME LEAST: the first losses are PyTorch's, and at least so many of the 360 held-out answers are right.
learns() {
  local output
  output=$(example "$1" examples "$scratch/$1.safetensors" 2>&1) || { echo "$output" && return 1; }
  echo "$output"
  [[ $output == *"first 20 losses match PyTorch's"* && $output =~ ([0-9]+)\ of\ 360 ]] && ((BASH_REMATCH[1] >= $2))
}

# 350 is 97%. With other labels, the comparison must fail.
check_train_digits() {
  learns train_digits 350 && mkdir "$scratch/other" && cp -r examples/train_digits "$scratch/other" &&
    printf '\0\0' | dd of="$scratch/other/train_digits/labels.npy" bs=1 seek=128 conv=notrunc &&
    refuses "differ from PyTorch's" train_digits "$scratch/other" "$scratch/other.safetensors" 1 &&
    refuses 'not a number from 0' train_digits examples "$scratch/other.safetensors" many
}

check_fine_tune() { learns fine_tune 340; }

# The runtime-only binary judges each policy. With another rollout's losses, the comparison must fail.
check_cart_pole() {
  local seed balanced=0 play=$programs/cart_pole/cart_pole_play reference=(peer_python examples/cart_pole/reference.py)
  for seed in 0 1 2 3 4; do
    mkdir "$scratch/$seed" &&
      says 0 'rollout 60 of 60' example cart_pole "$scratch/$seed.wick" $seed "$scratch/$seed" >/dev/null || return
    if says 0 'lasts 500 steps' "$play" "$scratch/$seed.wick"; then ((++balanced)); fi
  done
  source bench/peers.sh
  ((balanced >= 4)) && install_peers "${pytorch_packages[@]}" &&
    says 0 "the first 64 losses match PyTorch's" "${reference[@]}" "$scratch/0" &&
    cp "$scratch/1/1_losses.npy" "$scratch/0" && says 1 "differ from PyTorch's" "${reference[@]}" "$scratch/0" &&
    says 1 start.safetensors "$play" "$scratch/0/start.safetensors" &&
    refuses 'not a number from 0' cart_pole "$scratch/policy.wick" many
}

check_moving_average() { example moving_average; }

check_lora() {
  local model
  model=$(fetch sentence-transformers/all-MiniLM-L6-v2) && says 0 '24 layers have adapters' example lora "$model"
}

check_blas_backend() {
  matches blas_backend examples/digits "$scratch/blas.wick" &&
    says 0 "tanh: back end 'blas' cannot run this" example blas_backend examples/digits "$scratch/blas.wick" &&
    says 0 "349 of 360" example blas_backend examples/digits "$scratch/blas.wick"
}

# The mean of the last four numbers, the naive way.
check_ring_buffer() {
  local numbers=(3 -1 4 1 -5 9 2 6 5 -3 5)
  example ring_buffer 4 <<<"${numbers[*]}" | diff - <(printf '%s\n' "${numbers[@]}" | awk '
    { seen[NR] = $1; n = NR < 4 ? NR : 4; sum = 0; for (i = 0; i < n; ++i) sum += seen[NR - i]; printf "%.3f\n", sum / n }') &&
    refuses 'not a number from 1 to' ring_buffer 0 </dev/null
}

check_tone_knob() {
  python3 test/build/tone_knob.py "$programs/tone_knob/tone_knob" &&
    refuses 'not a number from 20 to 20000' tone_knob 200 24000 </dev/null &&
    refuses 'middle of a sample' tone_knob 200 2000 <<<'12345'
}

# The reference sorts each window.
check_custom_operator() {
  local signal width first
  mapfile -t signal < <(seq 70 | awk '{ print $1 * $1 * 37 % 199 - 99 }')
  for width in 1 5 63; do
    example custom_operator $width <<<"${signal[*]}" | diff - <(
      for ((first = 0; first + width <= ${#signal[@]}; first++)); do
        printf '%s\n' "${signal[@]:first:width}" | sort -n | sed -n "$((width / 2 + 1))p"
      done
    ) || return
  done
  refuses 'the width must be odd' custom_operator 4 </dev/null &&
    refuses 'a window of 5 does not fit in f32[2]' custom_operator 5 <<<'1 2'
}

# saved NAME ARGUMENT...: the example saves its program, with its own inputs and outputs, in $scratch/NAME.
saved() { mkdir -p "$scratch/$1" && SAVE_TO=$scratch/$1 example "$@" >/dev/null; }

# same_bits NAME ARGUMENT...: in the command wick, the example's saved program gives the bytes that it gave before saving.
same_bits() {
  local folder=$scratch/$1
  saved "$@" && example wick run "$folder/model.wick" "$folder"/input*.npy --calls 2 --save "$folder/after" &&
    mkdir "$folder/before" && mv "$folder"/output*.npy "$folder/before" &&
    diff -r "$folder/before" "$folder/after" && rm -r "$folder"
}

# same_bits_of MODEL NAME ARGUMENT...: the same for an example whose first argument is a downloaded model.
same_bits_of() {
  local model
  model=$(fetch "$1") && same_bits "$2" "$model" "${@:3}"
}

check_inspect() {
  saved early_exit examples/early_exit/weights.safetensors examples/digits || return
  local folder=$scratch/early_exit words
  local model=$folder/model.wick input=$folder/input0.npy
  for words in 'method forward(Tensor' 'f32[64]' 'linear (' threshold "wick's examples" 'each instance'; do
    says 0 "$words" example wick inspect "$model" || return
  done
  head -c 500 "$model" >"$folder/cut.wick"
  says 0 'fc1.weight  f32[32, 64]' example wick inspect examples/digits/digits.safetensors &&
    says 0 'i64[360]' example wick inspect examples/digits/labels.npy &&
    says 0 jump_unless example wick inspect --code "$model" --method forward &&
    says 0 stages.0 example wick profile "$model" "$input" --trace "$folder/trace.json" &&
    python3 -m json.tool "$folder/trace.json" | grep -c linear &&
    refuses 'cannot be written' wick profile "$model" "$input" --trace "$folder/absent/trace.json" &&
    refuses cut.wick wick inspect "$folder/cut.wick" &&
    refuses absent.pt wick inspect absent.pt &&
    refuses forward wick run "$model" "$input" --method backward &&
    refuses 'i64[360]' wick run "$model" examples/digits/labels.npy &&
    refuses 'not a number from 1' wick run "$model" "$input" --calls 0 &&
    says 2 'inspect has no option --calls' example wick inspect "$model" --calls 1 &&
    says 2 '--save needs a value' example wick run "$model" --save &&
    says 2 usage: example wick &&
    # Its kernel is C++ that only its own example has.
    saved custom_operator 3 <<<'1 2 3' && refuses median_filter wick inspect "$scratch/custom_operator/model.wick"
}

# The command takes each format of exported model, and what it converts gives the same results.
check_convert() {
  local data=test/import/data model
  for model in Transformer/exported.pt2 Transformer/dynamo.onnx Vision/traced.ptl; do
    local input=$data/${model%/*}/input0_0.npy
    says 0 'operators' example wick inspect "$data/$model" &&
      says 0 'Wrote' example wick convert "$data/$model" "$scratch/model.wick" "$input" &&
      diff <(example wick run "$data/$model" "$input") <(example wick run "$scratch/model.wick" "$input") &&
      says 0 'instruction' example wick profile "$data/$model" "$input" || return
  done
  model=$data/Transformer/traced.onnx
  refuses 'n2, dimension 0 of input x0, has no bound' wick convert "$model" "$scratch/open.wick" && [[ ! -e $scratch/open.wick ]] &&
    example wick convert "$model" "$scratch/model.wick" --bounds n2=4,x0.1=16 &&
    says 0 'f32[n2<=4, n7<=16]' example wick inspect "$scratch/model.wick" &&
    example wick convert "$model" "$scratch/model.hpp" --default-bound 8 --namespace text &&
    grep 'namespace text' "$scratch/model.hpp" &&
    says 0 blocks.1.qkv.weight example wick inspect "$scratch/model.safetensors" &&
    says 2 'a bound is NAME=N' example wick convert "$model" "$scratch/model.wick" --bounds 4 &&
    says 2 'not out.txt' example wick convert "$model" out.txt &&
    says 0 usage: example wick convert --help || return

  input=$data/Vision/input0_0.npy
  local saved=$scratch/model.wick
  local convert=(wick convert "$data/Vision/traced.ptl" "$saved") integers=(--weights i8 --activations i8)
    # Blocks of integers would make its matrices larger.
  local small=(wick convert "$model" "$saved" "$data/Transformer/input0_0.npy" --report)
  example "${convert[@]}" "$input" "$input" "${integers[@]}" --calibrate --report |
    grep -E '^0\.[0-9]*[1-9][0-9]*%  i8 by i8  conv2d  stem\.3$' &&
    says 0 integer_conv2d example wick inspect "$saved" &&
    says 0 'f32 by f32  conv2d  stem.3' example "${convert[@]}" "$input" "${integers[@]}" --layers stem=f32 --report &&
        says 0 'f16 by f32  linear  blocks.0.qkv' example "${small[@]}" --weights f16 &&
    says 0 'f32 by f32  linear  blocks.0.qkv' example "${small[@]}" --weights i4 &&
    says 0 'i8 by i8  conv2d  stem.3' example "${convert[@]}" "$input" --layers stem.3=i8:i8 --report &&
    refuses "nothing at 'absent'" "${convert[@]}" "$input" --layers absent=i8 &&
    refuses 'i8 activations need' "${convert[@]}" "$input" --activations i8 &&
    says 2 'is PATH=TYPE' example "${convert[@]}" "$input" --layers stem &&
    says 2 'need inputs' example "${convert[@]}" --calibrate &&
    example wick convert "$data/Quantized_dynamic_QInt8_channels/model.onnx" "$saved" --default-bound 2 &&
    says 0 integer_linear example wick inspect "$saved"
}

# A download that is wrong or missing leaves no file.
check_fetch() {
  local model=timm/resnet18.a1_in1k
  local command=(env XDG_CACHE_HOME="$scratch/cache" HF_ENDPOINT="file://$scratch/server" examples/fetch)
  mkdir -p "$scratch/server/$model/resolve/main"
  echo 'other weights' >"$scratch/server/$model/resolve/main/model.safetensors"
  says 1 SHA-256 "${command[@]}" $model && ! "${command[@]}" distilbert/distilgpt2 &&
    says 2 'no model named resnet' "${command[@]}" resnet && [[ -z $(find "$scratch/cache" -type f) ]]
}

check_walking_policy() { matches walking_policy "$shared/models/walking_policy"; }
check_amp_plugin() { test/build/amp_plugin/run "$programs/amp_plugin" "$shared/models/nam"; }
check_voice_activity() { test/build/voice_activity.sh "$programs/voice_activity/voice_activity" "$shared/models/silero_vad"; }

check_saved() {
  local resnet=timm/resnet18.a1_in1k photograph=examples/resnet18/hopper.png
  case $1 in
    digits) same_bits "$1" examples/digits ;;
    early_exit) same_bits "$1" examples/early_exit/weights.safetensors examples/digits ;;
    swap_head) same_bits "$1" examples/digits examples/swap_head ;;
    rewrite) same_bits "$1" ;;
    tone_knob) same_bits "$1" 200 2000 </dev/null ;;
    resnet18) same_bits_of $resnet "$1" examples/resnet18/classes.txt $photograph ;;
    feature_extractor) same_bits_of $resnet "$1" $photograph layer2.0 ;;
    sentence_embedding) same_bits_of sentence-transformers/all-MiniLM-L6-v2 "$1" <"examples/$1/ids.txt" ;;
    text_generation | decode_loop) same_bits_of distilbert/distilgpt2 "$1" < <(head -n 1 examples/text_generation/ids.txt) ;;
    amp_plugin) same_bits "$1" "$programs/$1/wick_amp.lv2/amp.so" "$shared/models/nam" "$scratch" ;;
    walking_policy) same_bits "$1" "$shared/models/$1" ;;
    voice_activity) same_bits "$1" "$shared/models/silero_vad" ;;
    *) echo "there is no saved program named $1" && return 1 ;;
  esac
}

# The checks test the status of each command themselves, so `||` turns `set -e` off for them.
if [[ $2 == saved ]]; then check_saved "$3" || exit; else "check_$3" || exit; fi
