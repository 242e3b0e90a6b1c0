# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables. The instruction sets that the machine itself may lack.

# tuned_kernels OBJECT COMPILER [FLAG...]: the one file of the tools that depends on the instruction set.
tuned_kernels() {
  ccache "${@:2}" -std=c++20 -Wall -Wextra -Werror -Wno-psabi -I include -I tools -c tools/backends/native.cpp -o "$1"
}

# The xsimd that the sve256 preset gets.
recent_xsimd=build/sve256/host-headers
need_recent_xsimd() {
  need_cross_tools
  install_packages clang-19
  cmake --preset sve256 --log-level=WARNING "$strict" >/dev/null
}

# The Armv8.0 build's tests and CpuRef serve every AArch64 variant. A variant's object comes first in the link, so the
# linker never takes the build's own from its library.
arm_tree=build/aarch64-baseline

# test_kernels_of NAME CPU OBJECT
test_kernels_of() {
  echo "== $1"
  aarch64-linux-gnu-g++ -static -o "$arm_tree/$1" "$3" "$arm_tree"/tests/CMakeFiles/test_kernels.dir/Unity/*.o \
    "$arm_tree"/{tests/libinlay_test_support,tools/libinlay_backends,lib/libgtest_main,lib/libgtest}.a
  qemu-aarch64 -cpu "$2" "$arm_tree/$1" --gtest_brief=1
}

# arm_variant NAME CPU COMPILER [FLAG...]
arm_variant() {
  tuned_kernels "$arm_tree/$1.o" "${@:3}" -DINLAY_FEW_BACKENDS
  test_kernels_of "$1" "$2" "$arm_tree/$1.o"
}

# sve_variant BITS COMPILER [FLAG...]
sve_variant() {
  arm_variant "sve$1" "max,sve-default-vector-length=$(($1 / 8))" "${@:2}" -isystem "$recent_xsimd" \
    -march=armv8.2-a+dotprod+sve "-msve-vector-bits=$1"
}

# A build for 256 bits must refuse other lengths, by name, and not give wrong numbers.
check_sve_length() {
  local cpu
  aarch64-linux-gnu-g++ -std=c++20 -O2 -static -Wno-psabi -march=armv8.2-a+sve -msve-vector-bits=256 -I include \
    -isystem "$recent_xsimd" tests/backends/sve_length.cpp -o "$arm_tree/sve_length"
  qemu-aarch64 -cpu max,sve-default-vector-length=32 "$arm_tree/sve_length" runs
  for cpu in max,sve-default-vector-length={16,64}; do
    qemu-aarch64 -cpu "$cpu" "$arm_tree/sve_length" refuses
  done
}

# The kernel tests under qemu: Armv8.0 on a core with no dot product, ARMv7, NEON with dot product and with i8mm, and
# SVE at three lengths. Then whole models with dot product.
stage_arm() {
  need_recent_xsimd
  cmake --preset aarch64 --log-level=WARNING "$strict" >/dev/null
  cmake --preset aarch64-baseline --log-level=WARNING "$strict" -DINLAY_BACKEND_FLAGS=-O1 >/dev/null
  cmake --preset armv7 --log-level=WARNING "$strict" -DINLAY_BACKEND_FLAGS=-O1 >/dev/null
  local preset clang=(clang++-19 --target=aarch64-linux-gnu -O1)
  for preset in aarch64-baseline armv7; do
    build "$preset" test_kernels
    ctest --preset "$preset" --tests-regex '^kernels$' --no-tests=error
  done
  build aarch64 inlay_cli
  test_kernels_of dot cortex-a76 build/aarch64/tools/CMakeFiles/inlay_backends.dir/backends/native.cpp.o
  # Its float kernels are those of the two before it.
  GTEST_FILTER='*Integer*' arm_variant i8mm max,sve=off "${clang[@]}" -isystem "$arm_tree/host-headers" -march=armv8.2-a+dotprod+i8mm
  sve_variant 128 "${clang[@]}"
  sve_variant 256 aarch64-linux-gnu-g++ -O2
  sve_variant 512 "${clang[@]}"
  check_sve_length

  (qemu-aarch64 -cpu cortex-a53 build/aarch64/bin/inlay --version 2>&1 || true) | grep 'needs the Arm dot product'
  if [[ -d $shared/corpus ]]; then
    need_cli
    local board=(--inlay "qemu-aarch64 -cpu cortex-a76 build/aarch64/bin/inlay" --backend neon)
    run_cases "${board[@]}" "$shared/corpus/armnn"
    run_cases "${board[@]}" --convert-with "$inlay" "$shared"/corpus/{onnx,onnx-kinds,tflite,caffe}
  fi
}

# Where the machine has AVX-512, the other stages run it. Anywhere, it must compile with no warning.
stage_avx512() {
  need_recent_xsimd
  mkdir -p build/avx512
  tuned_kernels build/avx512/gcc.o g++ -O2 -march=icelake-server -DINLAY_FEW_BACKENDS
  tuned_kernels build/avx512/clang.o clang++-19 -O0 -march=x86-64-v4 -isystem "$recent_xsimd"
}
