#!/usr/bin/env bash
# run.sh [generated|loaded] [CORE...]: builds that firmware and runs it on qemu, by default on both cores.
# INLAY names an inlay command; without it, one is built first.
set -euo pipefail
[[ -z ${INLAY-} ]] || INLAY=$(realpath "$(command -v "$INLAY")")
cd "$(dirname "$0")/../.."
source tools/setup.sh

program=${1-generated}
cores=("${@:2}")
((${#cores[@]} > 0)) || cores=(cortex-m4 cortex-m55)
here=examples/firmware
out=build/firmware
flags=(-I include -I "$out" "-Wa,-I$here,-I$out")

if [[ $program != generated && $program != loaded ]]; then
  echo "There is no program '$program'. The programs are: generated loaded" >&2
  exit 2
fi
install_packages gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi qemu-system-arm
if [[ -z ${INLAY-} ]]; then
  # shellcheck disable=SC2119 # the arguments are not for CMake
  configure_release
  build release inlay_cli
  INLAY=build/release/bin/inlay
fi

mkdir -p "$out"
"$INLAY" quantize examples/fashion/model.onnx --calibration examples/fashion/calibration -o "$out/fashion.inlay"
if [[ $program == loaded ]]; then
  # The cross compiler must see flatbuffers, but not the host's C library beside it.
  install_packages libflatbuffers-dev
  ln -sfn /usr/include/flatbuffers "$out/flatbuffers"
  flags+=(-isystem "$out" "$here/board/heap.cpp")
fi

for core in "${cores[@]}"; do
  echo "--- $core"
  if [[ $program == generated ]]; then
    "$INLAY" generate "$out/fashion.inlay" -o "$out/Fashion.hpp" --name Fashion --target "$core"
  fi
  "$here/board/board.sh" "$core" "$out/$program-$core.elf" "$here/$program.cpp" "${flags[@]}"
  arm-none-eabi-size "$out/$program-$core.elf"
done
