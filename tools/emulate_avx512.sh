#!/usr/bin/env bash
# Runs the kernel tests on the AVX-512 and VNNI levels where the processor has only AVX2: Clang's code for them is taken
# as LLVM IR, and lowered. Any arguments go to the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh
install_dependencies
install_packages clang-19 lld-19
cmake --preset dev --log-level=WARNING >/dev/null
build dev test_kernels
out=build/dev/emulated
mkdir -p "$out"

# lower SOURCE MARCH. AVX-512's own intrinsics become calls, and its empty asm statements go.
lower() {
  clang++-19 -std=c++20 -O1 "-march=$2" -Wall -Wextra -Werror -I include -S -emit-llvm "tests/backends/$1.cpp" -o - |
    sed -E -e 's/ "(target-cpu|target-features|tune-cpu)"="[^"]*"//g' \
      -e 's/(tail )?call (<16 x float>|<8 x i64>) asm "", "=v,0[^"]*"\(([^)]*)\).*/freeze \3/' \
      -e '/@llvm\.x86\.avx512\./{s/llvm\.x86\.avx512\./stand_in_/; :dot; s/(stand_in_[a-z0-9_]*)\./\1_/; t dot; s/ immarg//}' |
    clang++-19 -O1 -march=x86-64-v3 -c -x ir - -o "$out/$1-$2.o"
}

lower avx512_stand_ins x86-64-v4
lower emulated_levels x86-64-v4
lower emulated_levels sapphirerapids
# These objects come first, so the linker never takes the library's own levels.
clang++-19 -fuse-ld=lld -o "$out/tests" "$out"/*.o build/dev/tests/CMakeFiles/test_kernels.dir/Unity/*.o \
  build/dev/{tests/libinlay_test_support,libinlay_compiled}.a -lgtest_main -lgtest
INLAY_TEST_BACKENDS=avx "$out/tests" --gtest_brief=1 "$@"
