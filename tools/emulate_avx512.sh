#!/usr/bin/env bash
# Runs the kernel tests on CpuAvx512 where the processor has only AVX2: Clang's code for AVX-512 is taken as LLVM IR, and
# lowered for this machine. The arguments are the -march values to try.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh
install_dependencies
install_packages clang-19 lld-19
cmake --preset dev --log-level=WARNING >/dev/null
build dev test_kernels
out=build/dev/avx512
mkdir -p "$out"

# lower SOURCE MARCH OBJECT. AVX-512's own intrinsics become calls, and its empty asm statements go.
lower() {
  clang++-19 -std=c++20 -O1 "-march=$2" -DINLAY_FEW_BACKENDS '-D__builtin_cpu_supports(x)=1' -Wall -Wextra -Werror \
    -I include -I tools -S -emit-llvm "$1" -o - |
    sed -E -e 's/ "(target-cpu|target-features|tune-cpu)"="[^"]*"//g' \
      -e 's/(tail )?call (<16 x float>) asm "", "=v,0[^"]*"\((<16 x float> [^)]*)\).*/freeze \3/' \
      -e '/@llvm\.x86\.avx512\./{s/llvm\.x86\.avx512\./stand_in_/; :dot; s/(stand_in_[a-z0-9_]*)\./\1_/; t dot; s/ immarg//}' |
    clang++-19 -O1 -march=native -c -x ir - -o "$3"
}

(($# > 0)) || set -- x86-64-v4 icelake-server
lower tests/backends/avx512_stand_ins.cpp x86-64-v4 "$out/stand_ins.o"
for march in "$@"; do
  echo "== $march"
  lower tools/backends/native.cpp "$march" "$out/$march.o"
  clang++-19 -fuse-ld=lld -o "$out/$march" "$out"/{"$march",stand_ins}.o build/dev/tests/CMakeFiles/test_kernels.dir/Unity/*.o \
    build/dev/{tests/libinlay_test_support,tools/libinlay_backends}.a -lgtest_main -lgtest
  "$out/$march" --gtest_brief=1
done
