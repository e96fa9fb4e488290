# shellcheck shell=bash disable=SC2154  # test/build/run sets the variables.
# The size of a program that only deploys. The limits are those of docs/shipping.md, in bytes after stripping.

check_size() { spawn check "a runtime for the digit classifier alone fits in 150 KB" selective_runtime_works; }
check_full_size() { spawn check "the whole runtime fits in 1 MB" whole_runtime_works; }

selective_runtime_works() {
  local folder=$scratch/selective selection output
  selection=$(save_models "$folder") && classifies_within "$folder" 150000 "-DSELECTION=$selection" || return
  output=$(run_on_a_seven "$folder" tanh.wick) && return 1
  echo "expected the missing operator in: $output"
  grep -qF "needs the operator tanh, which this runtime was built without" <<<"$output"
}

whole_runtime_works() {
  local folder=$scratch/whole
  save_models "$folder" && classifies_within "$folder" 1000000 && run_on_a_seven "$folder" tanh.wick
}

# save_models FOLDER: prints the operators that static_trace finds in the classifier.
save_models() {
  mkdir -p "$1"
  "${cxx[@]}" -c test/build/size_save.cpp -o "$1/save.o" && $compiler "$1/save.o" -o "$1/save" && "$1/save" "$1"
}

# classifies_within FOLDER BYTES [FLAG...]
classifies_within() {
  local size digit level=-O2
  # At -O2 clang unrolls far more than g++ does.
  [[ $compiler == *clang* ]] && level=-Os
  "${cxx[@]}" $level -fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections \
    "${@:3}" -c test/build/size_run.cpp -o "$1/run.o" || return
  $compiler "$1/run.o" -Wl,--gc-sections -s -o "$1/run" || return
  size=$(wc -c <"$1/run")
  digit=$(run_on_a_seven "$1" digits.wick)
  echo "expected a 7 from at most $2 bytes, and got '$digit' from $size"
  [[ $digit == 7 ]] && ((size <= $2))
}

# run_on_a_seven FOLDER MODEL: the file ends with its 64 floats.
run_on_a_seven() { tail -c 256 examples/digits/seven.npy | "$1/run" "$1/$2"; }
