#!/usr/bin/env bash
# Prints the sizes of two stripped AArch64 programs, with a dynamic libstdc++, and fails if one is over its limit.
# With --quick, it builds the smaller one only.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh
install_packages g++-aarch64-linux-gnu libxsimd-dev libflatbuffers-dev

out=build/size
mkdir -p "$out"
ln -sfn /usr/include/{xsimd,flatbuffers} "$out"

# measure LAYERS LIMIT. The linker's default, for pages of 64 KB, would add up to that much padding.
measure() {
  aarch64-linux-gnu-g++ -std=c++20 -O2 -DNDEBUG -ffunction-sections -fdata-sections -Wl,--gc-sections -s -Wno-psabi \
    -Wl,-z,max-page-size=16384 -I include -isystem "$out" -DLAYERS="$1" \
    benchmarks/size/program.cpp -o "$out/${1#*::}"
  local bytes
  bytes=$(stat --format=%s "$out/${1#*::}")
  echo "$1: $bytes bytes, of at most $2"
  ((bytes <= $2))
}

measure MobileNetV2Layers 250000
[[ ${1-} == --quick ]] || measure inlay::AllLayers 1200000
