#!/usr/bin/env bash
# Builds compare.cpp against Debian's Arm NN and against compat/, and has each check the other's results and files.
# Usage: compare_with_armnn.sh BUILD_FOLDER, where inlay_compiled is built. Needs libarmnn-dev and
# libarmnn-cpuref-backend22.
set -euo pipefail
build=$(realpath "${1:?name the build folder}")
cd "$(dirname "$0")/../.."
work=$build/compat
mkdir -p "$work"/{armnn,inlay}
compiler=${CXX:-g++}

"$compiler" -std=c++17 tests/compat/compare.cpp -o "$work/armnn/compare" -larmnn -larmnnSerializer
"$compiler" -std=c++20 -Wall -Wextra -Werror -I include -I include/inlay/compat -I tools \
  -include tests/compat/kernels.hpp tests/compat/compare.cpp -o "$work/inlay/compare" \
  "$build/libinlay_compiled.a" -pthread

for side in armnn inlay; do
  echo "== $side writes"
  "$work/$side/compare" write "$work/$side"
done
echo "== inlay checks Arm NN's"
"$work/inlay/compare" check "$work/armnn"
echo "== Arm NN checks inlay's"
"$work/armnn/compare" check "$work/inlay"
