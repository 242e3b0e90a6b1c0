#!/usr/bin/env bash
# run.sh [generated|loaded|keywords] [CORE...]: builds that firmware and runs it on qemu, by default on both cores.
# INLAY names an inlay command; without it, one is built first. SOUND names a sound file for keywords.
set -euo pipefail
[[ -z ${INLAY-} ]] || INLAY=$(realpath "$(command -v "$INLAY")")
[[ -z ${SOUND-} ]] || SOUND=$(realpath "$SOUND")
cd "$(dirname "$0")/../.."
source tools/setup.sh

program=${1-generated}
cores=("${@:2}")
((${#cores[@]} > 0)) || cores=(cortex-m4 cortex-m55)
here=examples/firmware
out=build/firmware
flags=(-I include -I "$out" "-Wa,-I$here,-I$out")

if [[ $program != generated && $program != loaded && $program != keywords ]]; then
  echo "There is no program '$program'. The programs are: generated loaded keywords" >&2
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
if [[ $program == keywords ]]; then
  install_packages espeak-ng sox
  "$here/keywords/sound.sh" "$out/sound.raw" "${SOUND-}"
else
  "$INLAY" quantize examples/fashion/model.onnx --calibration examples/fashion/calibration -o "$out/fashion.inlay"
fi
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
  elif [[ $program == keywords ]]; then
    "$INLAY" generate "$here/keywords/front_end.tflite" --then "$here/keywords/spotter.inlay" --stream features=1 \
      -o "$out/Keywords.hpp" --name Keywords --target "$core"
  fi
  "$here/board/board.sh" "$core" "$out/$program-$core.elf" "$here/$program.cpp" "${flags[@]}"
  arm-none-eabi-size "$out/$program-$core.elf"
done
