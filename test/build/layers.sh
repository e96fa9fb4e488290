# shellcheck shell=bash disable=SC2154  # test/build/run sets the variables.
# The layer rule of layers.txt, read from the compiler's dependency output. Boost lies in the system path, so a
# successful compile would prove nothing.

check_layers() {
  local folder
  for folder in include/wick/*/; do
    folder=$(basename "$folder")
    spawn check "$folder keeps to its layer" keeps_to_layer "$folder" "include/wick/$folder"
  done
  spawn check "runtime.hpp keeps to the runtime's layer" keeps_to_layer runtime include/wick/runtime.hpp
  spawn check "runtime.hpp needs no exceptions or RTTI" \
    "${cxx[@]}" -fno-exceptions -fno-rtti -fsyntax-only -c test/build/runtime_only.cpp
}

# Prints a layer, and every layer that it may reach.
reachable_from() {
  local next
  echo "$1"
  for next in $(sed -n "s/^$1  *//p" test/build/layers.txt | xargs); do reachable_from "$next"; done
}

# keeps_to_layer LAYER PATH: the headers under PATH, with their .ipp files, include only what LAYER may.
keeps_to_layer() {
  local reached allowed switch=()
  if ! grep -qE "^$1( |$)" test/build/layers.txt; then
    echo "$1 is not in test/build/layers.txt"
    return 1
  fi
  allowed=$(reachable_from "$1" | sort -u | paste -sd '|')
  [[ $1 == src ]] && switch=(-DWICK_SEPARATE_COMPILATION)
  reached=$(find "$2" -name '*.hpp' -printf '#include "%p"\n' | $compiler -std=c++20 -Iinclude "${switch[@]}" -xc++ -M -) || return
  echo "$1 may reach only ${allowed//|/, }, but includes:"
  reached=$(tr -s " " "\n" <<<"$reached" | grep . | xargs -d "\n" realpath -ms --relative-base=. -- | grep -vxF "$2")
  reached=$(grep -oE "(^include/wick|/boost)/.*" <<<"$reached" | sed -E "s,^(include/wick)?/,,")
  ! grep -m 10 -vE "^($allowed)/" <<<"$reached"
}
