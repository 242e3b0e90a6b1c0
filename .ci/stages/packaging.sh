# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

stage_packaging() {
  need_cli
  need_cross_tools
  install_packages clang-19 pkgconf
  tests/packaging/check.sh build/release
}

# The newest xsimd, flatbuffers and Eigen on conda-forge. The tests that reach them run with clang, and g++ compiles
# what uses them.
stage_newest() {
  if ! command -v micromamba >/dev/null; then
    echo "There is no micromamba, so this stage is skipped."
    return
  fi
  install_dependencies
  install_packages clang-19 lld-19
  local prefix=$PWD/build/newest-packages tree=build/newest
  rm -rf "$prefix"
  micromamba create --quiet --yes --no-deps --prefix "$prefix" --override-channels --channel conda-forge \
    xsimd flatbuffers eigen
  basename --suffix=.json "$prefix"/conda-meta/*.json

  cmake --preset dev -B "$tree" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix" -DINLAY_BACKEND_FLAGS=-O0 \
    -DINLAY_WITH_{ONNX,CAFFE,OPENCL}=OFF >/dev/null
  cmake --build "$tree" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}" \
    --target test_{kernels,interop,formats_{native,tflite,armnn}}
  ctest --test-dir "$tree" --output-on-failure --tests-regex '^(kernels|interop|formats/(native|tflite|armnn))$'
  ninja -C "$tree" -t deps >"$tree/headers.txt"
  if grep -m 1 -E '/usr/include/(xsimd|flatbuffers|eigen3)/' "$tree/headers.txt"; then
    return 1
  fi

  printf '#include <%s>\n' {drivers,reference,levels/{sse,avx2}}.cpp inlay/{inlay,interop/eigen,formats/{armnn,tflite}}.hpp |
    g++ -std=c++20 -march=native -Wall -Wextra -Werror -fsyntax-only -I include -I src \
      -isystem "$prefix/include" -isystem "$prefix/include/eigen3" -x c++ -
}
