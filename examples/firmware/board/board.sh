#!/usr/bin/env bash
# board.sh CORE PROGRAM [COMPILER ARGUMENT...]: builds PROGRAM for that core, and runs it on qemu.
set -euo pipefail
here=$(dirname "$0")
core=${1-}
floats=hard
case $core in
  # qemu has no M0+ board with enough memory, and an M3 runs its instructions.
  cortex-m0plus | cortex-m3) machine=mps2-an385 floats=soft ;;
  cortex-m4) machine=mps2-an386 ;;
  cortex-m55) machine=mps3-an547 ;;
  *)
    echo "There is no core '$core'. The cores are: cortex-m0plus cortex-m3 cortex-m4 cortex-m55" >&2
    exit 2
    ;;
esac

arm-none-eabi-g++ -std=gnu++20 -O2 -DNDEBUG -mcpu="$core" -mthumb -mfloat-abi="$floats" -Wall -Wextra -Werror -Wno-psabi \
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffunction-sections -fdata-sections -I "$here" \
  -nostartfiles --specs=nano.specs -Wl,--gc-sections -T "$here/board.ld" "$here/board.cpp" -o "$2" "${@:3}"

# With -icount, the board's timer counts instructions.
timeout 300 qemu-system-arm -M "$machine" -display none -monitor none -serial none -nic none -icount shift=0 \
  -chardev stdio,id=console -semihosting-config enable=on,target=native,chardev=console -kernel "$2" </dev/null \
  2> >(grep -v 'has no peer' >&2)
