# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables. The instruction sets that the machine itself may lack.

# The xsimd that the sve256 preset gets.
recent_xsimd=build/sve256/host-headers
need_recent_xsimd() {
  need_cross_tools
  install_packages clang-19
  cmake --preset sve256 --log-level=WARNING "$strict" >/dev/null
}

arm_tree=build/aarch64

# compile_level LEVEL OBJECT COMPILER [FLAG...]
compile_level() {
  ccache "${@:3}" -std=c++20 -O2 -Wall -Wextra -Werror -Wno-psabi -I include -c "src/levels/$1.cpp" -o "$2"
  tools/check_level_symbols.sh "$2"
}

# sve_levels BITS COMPILER [FLAG...]. The object comes first, so the linker never takes the library's empty levels.
# SVE borrows NEON's products in float16, so their slow tests are not repeated.
sve_levels() {
  echo "== sve$1"
  compile_level sve "$arm_tree/sve$1.o" "${@:2}" -isystem "$recent_xsimd" -march=armv8.2-a+dotprod+sve "-msve-vector-bits=$1"
  aarch64-linux-gnu-g++ -static -o "$arm_tree/sve$1" "$arm_tree/sve$1.o" "$arm_tree"/tests/CMakeFiles/test_kernels.dir/Unity/*.o \
    "$arm_tree"/{tests/libinlay_test_support,libinlay_compiled,lib/libgtest_main,lib/libgtest}.a
  INLAY_TEST_BACKENDS=sve qemu-aarch64 -cpu "max,sve-default-vector-length=$(($1 / 8))" "$arm_tree/sve$1" \
    --gtest_brief=1 --gtest_filter='-HalfDense*:HalfConv*'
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

# reports_target "COMMAND" TARGET
reports_target() {
  quantize_example "build/$2.inlay"
  $1 bench "build/$2.inlay" --runs 1 --json | grep "\"target\": *\"$2\""
}

# gives_precision CPU PRECISION TARGET: what a request for float16 gets there. Its results must be CpuRef's, nearly.
gives_precision() {
  local board=(qemu-aarch64 -cpu "$1" "$arm_tree/bin/inlay") model=(build/fashion.inlay --precision float16)
  "$inlay" convert examples/fashion/model.onnx -o "${model[0]}"
  "${board[@]}" bench "${model[@]}" --runs 1 --json | grep "\"precision\": *\"$2\""
  "${board[@]}" compare "${model[@]}" --target "$3" --input examples/fashion/coat.png
}

# One AArch64 build under qemu: the kernel tests on a core with no dot product and on one with i8mm, and whole models on
# three cores. Then ARMv7, and SVE at three lengths.
stage_arm() {
  need_recent_xsimd
  need_cli
  cmake --preset aarch64 --log-level=WARNING "$strict" >/dev/null
  cmake --preset armv7 --log-level=WARNING "$strict" -DINLAY_BACKEND_FLAGS=-O1 >/dev/null
  build aarch64 inlay_cli test_kernels
  qemu-aarch64 -cpu cortex-a53 "$arm_tree/bin/test_kernels" --gtest_brief=1
  # The levels share all their other kernels.
  qemu-aarch64 -cpu max "$arm_tree/bin/test_kernels" --gtest_brief=1 --gtest_filter='*Integer*:Half*:BlockDense*:DynamicDense*'

  gives_precision cortex-a53 float32 neon
  gives_precision cortex-a76 float16 neon-dot

  local core board
  for core in cortex-a53:neon max:neon-i8mm cortex-a76:neon-dot; do
    board="qemu-aarch64 -cpu ${core%:*} $arm_tree/bin/inlay"
    reports_target "$board" "${core#*:}"
    [[ ! -d $shared/corpus ]] || run_cases --inlay "$board" --exact "$shared"/corpus/tflite/*int8
  done
  if [[ -d $shared/corpus ]]; then
    run_cases --inlay "$board" "$shared/corpus/armnn"
    run_cases --inlay "$board" --convert-with "$inlay" "$shared"/corpus/{onnx,onnx-kinds,tflite,caffe}
  fi

  build armv7 test_kernels
  INLAY_TEST_BACKENDS=armv7 ctest --preset armv7 --tests-regex '^kernels$' --no-tests=error
  local clang=(clang++-19 --target=aarch64-linux-gnu)
  sve_levels 128 "${clang[@]}"
  sve_levels 256 aarch64-linux-gnu-g++
  sve_levels 512 "${clang[@]}"
  check_sve_length
}

# The release build on older x86 processors, and the levels that this machine may lack.
stage_x86() {
  need_recent_xsimd
  need_cli
  tools/check_level_symbols.sh build/release/CMakeFiles/inlay_compiled.dir/src/levels/avx*.o
  tools/check_link_order.sh "$inlay" build/release/CMakeFiles/inlay_compiled.dir/src/{*,levels/*}.o
  compile_level avx512 build/avx512.o clang++-19 -march=x86-64-v4 -isystem "$recent_xsimd"
  local core
  for core in qemu64:sse Nehalem:sse max:avx2; do
    reports_target "qemu-x86_64 -cpu ${core%:*} $inlay" "${core#*:}"
  done
  [[ ! -d $shared/corpus ]] || run_cases --inlay "qemu-x86_64 -cpu Nehalem $inlay" "$shared"/corpus/{tflite,onnx-kinds}
  tools/emulate_avx512.sh
}
