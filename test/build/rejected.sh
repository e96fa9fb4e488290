# shellcheck shell=bash disable=SC2154  # test/build/run sets the variables.
# Code that must not compile, and what the compiler must say about it.
#
# A file in test/rejected compiles as it stands. Each of its cases must not:
#
#   #if CASE == 1        (or #elif)
#   // error: TEXT       the diagnostics contain TEXT; at least one such line
#   // lines: 20         optional: the diagnostics have at most 20 lines
#   ...
#   #endif

check_rejected() {
  local file number numbers
  # Failures cannot be cached, so wick is parsed once for all the cases.
  local flags=(-std=c++20 -Iinclude -DWICK_SEPARATE_COMPILATION -fdiagnostics-color=never)
  echo '#include <wick/wick.hpp>' >"$scratch/all.hpp"
  check "wick.hpp can be precompiled" \
    compile_case -xc++-header "$scratch/all.hpp" -o "$scratch/all.hpp.gch"
  flags+=(-include "$scratch/all.hpp" -fsyntax-only)
  check "test/rejected has cases" grep -qE "^# *if CASE ==" test/rejected/*.cpp

  for file in test/rejected/*.cpp; do
    [[ -f $file ]] || break
    spawn check "$file compiles without a case" compile_case "$file"
    numbers=$(sed -nE 's/^# *(el)?if CASE == ([0-9]+).*/\2/p' "$file" | sort -nu)
    for number in $numbers; do
      spawn check "$file, case $number, is rejected" is_rejected "$file" "$number"
    done
  done
  check_derived
}

# It is checked wherever the compiler has an explicit object parameter.
check_derived() {
  if $compiler -std=c++23 -fsyntax-only -xc++ - <<<'struct S { void f(this S); };' &>/dev/null; then
    spawn check "a derived layer's own forward is never skipped" derived_call_is_rejected
  fi
}

derived_call_is_rejected() {
  local diagnostics command=(-std=c++23 -Iinclude -DWICK_SEPARATE_COMPILATION -fsyntax-only test/build/derived_call.cpp)
  $compiler "${command[@]}" || return
  if diagnostics=$($compiler "${command[@]}" -DOWN_FORWARD 2>&1); then echo "it compiles" && return 1; fi
  grep "error: .*this class derives from a module, whose forward would run" <<<"$diagnostics"
}

compile_case() { LC_ALL=C $compiler "${flags[@]}" "$@" 2>&1; }

# expected FILE CASE KEY: prints what follows each "// KEY: " in a case.
expected() {
  awk -v number="$2" -v key="// $3: " '
    /^# *(if|elif|else|endif)/ { inside = $0 ~ ("if CASE == " number "([^0-9]|$)") }
    inside && (at = index($0, key)) { print substr($0, at + length(key)) }' "$1"
}

is_rejected() {
  local diagnostics said text texts limit lines problems=()
  if diagnostics=$(compile_case "$1" -DCASE="$2"); then problems+=("it compiles"); fi
  # Compilers quote the source, where an expectation would find itself.
  said=$(awk '{ sub(/\/\/ error: .*/, "") } 1' <<<"$diagnostics")
  mapfile -t texts < <(expected "$1" "$2" error)
  ((${#texts[@]})) || problems+=('the case has no "// error:" line')
  for text in "${texts[@]}"; do
    [[ $said == *"$text"* ]] || problems+=("the diagnostics lack: $text")
  done
  limit=$(expected "$1" "$2" lines | tail -n 1)
  lines=$(wc -l <<<"$diagnostics")
  if [[ -n $limit ]] && ((lines > limit)); then problems+=("the diagnostics have $lines lines, not at most $limit"); fi
  printf '%s\n' "${problems[@]}" "$diagnostics"
  ((${#problems[@]} == 0))
}
