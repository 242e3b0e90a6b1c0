# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables. Other compilers, standard libraries and word sizes than the tests'.

compilers_tree=$PWD/build/compilers

# compile_runner NAME COMPILER [FLAG...]
compile_runner() {
  echo "== $1"
  "${@:2}" -std=c++20 -Wall -Wextra -Werror -I include -isystem "$compilers_tree/headers" \
    -c tests/compilers/run_model.cpp -o "$compilers_tree/$1.o"
}

# runner_agrees "COMMAND" MODEL...: the command's results must be those of this machine's CpuRef.
runner_agrees() {
  local model saved=$compilers_tree/saved
  for model in "${@:2}"; do
    rm -rf "$saved" && mkdir "$saved"
    $1 "$model" "$saved"
    "$inlay" compare "$model" --saved "$saved" --backend ref >"$saved.log" 2>&1 || { cat "$saved.log" && return 1; }
  done
}

check_armhf() {
  local root=$compilers_tree/armhf program=$compilers_tree/run_armhf
  unpack_packages armhf "$root" "${onnx_packages[@]}"
  local libraries=$root/usr/lib/arm-linux-gnueabihf:$root/lib/arm-linux-gnueabihf
  compile_runner armhf ccache arm-linux-gnueabihf-g++ -march=armv7-a -mfpu=neon-vfpv4 -Wno-psabi -DONNX_ML=1 \
    -DONNX_NAMESPACE=onnx -isystem "$root/usr/include"
  # The command line's check of the processor comes with it.
  arm-linux-gnueabihf-g++ -std=c++20 -march=armv7-a -mfpu=neon-vfpv4 -I include tools/cli/processor.cpp \
    "$compilers_tree/armhf.o" -o "$program" -L "${libraries%:*}" -Wl,-rpath-link,"$libraries" -lonnx_proto -lprotobuf
  local qemu="qemu-arm -L /usr/arm-linux-gnueabihf -E LD_LIBRARY_PATH=$libraries -cpu cortex-a7"
  runner_agrees "$qemu $program" "$@" examples/fashion/model.onnx \
    tests/fuzz/seeds/onnx/{attention,conv_transpose,functions,loop,quantized_conv,resize}.onnx
  local without_neon="$qemu,neon=off $program"
  ($without_neon "$1" "$compilers_tree" 2>&1 || true) | grep 'this processor lacks'
}

# libc++, musl, a current g++, AArch64, and 32-bit Arm with the ONNX parser. Unoptimised, they build much sooner.
stage_compilers() {
  need_cross_tools
  need_python
  need_cli
  install_packages clang-19 libc++-19-dev libc++abi-19-dev
  local tree=$compilers_tree
  mkdir -p "$tree/headers"
  ln -sfn /usr/include/{xsimd,flatbuffers} "$tree/headers"
  "$inlay" convert examples/fashion/model.onnx -o "$tree/float.inlay"
  quantize_example "$tree/int8.inlay"
  local models=("$tree"/{float,int8}.inlay tests/fuzz/seeds/{tflite/{conv_int8,while}.tflite,armnn/new_layout.armnn})

  compile_runner libc++ ccache clang++-19 -stdlib=libc++ -march=native
  clang++-19 -stdlib=libc++ "$tree/libc++.o" -o "$tree/run_libc++"
  runner_agrees "$tree/run_libc++" "${models[@]}"

  # Zig's compiler is Clang with musl, and with a libc++ that it builds for musl.
  local zig=(env ZIG_GLOBAL_CACHE_DIR="$tree/zig" "$venv/bin/python" -m ziglang c++ -target "$(uname -m)-linux-musl")
  compile_runner musl "${zig[@]}" -g0 -fno-sanitize=undefined
  "${zig[@]}" -w "$tree/musl.o" -o "$tree/run_musl"
  runner_agrees "$tree/run_musl" "${models[@]}"

  check_armhf "${models[@]}"

  # Unoptimised, every inline function is a symbol that the levels could share by mistake.
  compile_runner aarch64 ccache aarch64-linux-gnu-g++ -Wno-psabi
  aarch64-linux-gnu-g++ -static "$tree/aarch64.o" -o "$tree/run_aarch64"
  local core
  for core in cortex-a53 cortex-a76 max; do
    runner_agrees "qemu-aarch64 -cpu $core $tree/run_aarch64" "${models[@]}"
  done

  if ! command -v micromamba >/dev/null; then
    echo "There is no micromamba, so the current g++ is skipped."
    return
  fi
  [[ -d $tree/gcc ]] ||
    micromamba create --quiet --yes --prefix "$tree/gcc" --override-channels --channel conda-forge 'gxx>=15'
  "$tree/gcc/bin/g++" -dumpfullversion
  compile_runner gcc "$tree/gcc/bin/g++" -march=native
  "$tree/gcc/bin/g++" -pthread -static-libstdc++ -static-libgcc "$tree/gcc.o" -o "$tree/run_gcc"
  runner_agrees "$tree/run_gcc" "${models[@]}"
}
