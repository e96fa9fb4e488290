# shellcheck shell=bash
# Sourced from the repository's root: installs any missing package, and says how to build a firmware and to emulate it.
source .ci/packages
source .ci/checks

# The names of the cross compiler's packages are not those of commands, so install_packages cannot tell that they are here.
install_packages g++ libboost-dev qemu-system-arm
if ! [[ -f $(arm-none-eabi-g++ -print-file-name=libstdc++_nano.a 2>/dev/null) ]]; then
  install_packages gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib
fi

board=examples/bare_metal/firmware
folder=$(build_folder bare-metal)
mkdir -p "$folder"

# Without fused multiply-adds, the portable kernels give the same bits on the host and on the board.
flags=(-std=c++20 -Iinclude -Wall -Wextra -Wpedantic -Wconversion -Werror -ffp-contract=off)
target=(-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16)
small=(-Os -flto=auto -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections)

# build_for_host SOURCE OUTPUT
build_for_host() {
  $(cached_compiler) "${flags[@]}" -c "$1" -o "$folder/$2.o" && $compiler "$folder/$2.o" -o "$folder/$2"
}

# build_firmware SOURCE OUTPUT [FLAG...]. It is given no system calls, so a use of the heap or of a file would not even
# link. Boost is only headers, so the host's serves.
build_firmware() {
  rm -f "$folder/$2".{elf,txt}
  arm-none-eabi-g++ "${flags[@]}" -Wno-psabi "${target[@]}" "${small[@]}" -I"$folder" -I$board -idirafter /usr/include \
    "$1" $board/board.cpp \
    -nostartfiles --specs=nano.specs -T $board/board.ld -Wl,--gc-sections -o "$folder/$2.elf" "${@:3}"
}

emulate() {
  timeout 60 qemu-system-arm -machine netduinoplus2 -icount shift=0 -nodefaults -display none -kernel "$folder/$1.elf" \
    -chardev "file,id=console,path=$folder/$1.txt" -semihosting-config enable=on,target=native,chardev=console ||
    { tail "$folder/$1.txt" && false; }
}

symbols() { arm-none-eabi-nm --demangle --print-size --radix=d "$folder/$1.elf"; }

has_no_heap_exceptions_or_files() {
  local names
  names=$(symbols "$1") && grep -q ' reset$' <<<"$names" &&
    ! grep -E ' (_*(malloc|calloc|realloc|memalign|free|sbrk|fopen|open)(_r)?$|operator (new|delete)|__cxa_|_Unwind)' <<<"$names"
}
