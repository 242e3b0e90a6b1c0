#!/usr/bin/env bash
# Uses inlay in each documented way, from outside the checkout. FetchContent gets the last commit.
# Usage: check.sh BUILD [CHECK...], where BUILD is a build folder whose inlay_cli is built.
set -euo pipefail
build=$(realpath "$1")
source=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# quietly COMMAND...: shows the output only of a failure.
quietly() { "$@" >log 2>&1 || { cat log && false; }; }

# says WORDS COMMAND...: CMake wraps its messages, so line breaks count as spaces.
says() {
  "${@:2}" >log 2>&1 || echo "(failed)" >>log
  [[ $(tr -s ' \n' ' ' <log) == *$1* ]] || { cat log && echo "Expected: $1" && false; }
}

# configure PROJECT [ARGUMENT...], into a new out/.
configure() { rm -rf out && cmake -S "$1" -B out -G Ninja -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror" "${@:2}"; }
build_out() { quietly cmake --build out --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"; }
classifies() { [[ $("$@") == "class 1" ]]; }

# The other compiler is g++. This one takes half as long.
clang="clang++-19"
prefix="$work/moved here"
with_prefix=-DCMAKE_PREFIX_PATH=$prefix
export PKG_CONFIG_PATH=$prefix/share/pkgconfig

check_installed() {
  quietly configure installed "$with_prefix" -Wno-dev
  build_out
  classifies out/app
  if grep -rF -e "$source" -e "$work" "$prefix"/share/{cmake,pkgconfig}; then false; fi
  [[ $("$prefix/bin/inlay" --version) == "inlay $(pkg-config --modversion inlay)" ]]
}

# With no build type, all but the newer levels is unoptimised. That is when the linker has most copies to choose among.
check_compiled() {
  CXX=$clang quietly configure compiled "$with_prefix" -DEXAMPLES="$source/examples"
  build_out
  find out -name 'avx*.o' -exec "$source/tools/check_level_symbols.sh" {} +
  [[ $(out/app) == "class 1 on "* ]]
  classifies out/classify_c
  [[ $(uname -m) != x86_64 || $(qemu-x86_64 -cpu Nehalem out/app) == "class 1 on sse" ]]
}

check_fetched() {
  CXX=$clang quietly configure fetched -DREPOSITORY="file://$source" -DCOMMIT="$(git -C "$source" rev-parse HEAD)"
  build_out
  classifies out/app
  if grep -Ei '^(protobuf|onnx|gtest|cpack|INLAY_(eigen|opencl|ccache|program))' out/CMakeCache.txt; then false; fi
  quietly cmake --install out --prefix parent
  [[ $(ls parent) == user.cmake ]]
}

# A bare compiler line. The packages must come from the include folders that it names.
bare() {
  "$clang" -std=c++20 app/main.cpp app/classify.cpp "$@" -o bare
  classifies ./bare
}

check_bundle() {
  quietly cmake --build "$build" --target bundle
  cp -r "$build/bundle" .
  bare -I bundle
  "$clang" -std=c++20 -I bundle -M app/main.cpp >used
  if grep -E '/usr/include/(xsimd|flatbuffers)' used; then false; fi
  [[ -s bundle/xsimd/LICENSE && -s bundle/flatbuffers/LICENSE ]]
}

check_single_header() {
  cp -r "$source/single_include" .
  bare -I single_include
}

check_pkg_config() {
  local flags
  # shellcheck disable=SC2162 # pkg-config escapes spaces with backslashes.
  read -a flags < <(pkg-config --cflags --libs inlay)
  bare "${flags[@]}"
}

check_c() {
  local flags compiler=(gcc -std=c99 -pedantic -Wall -Wextra -Werror "$source/examples/classify.c" -o classify_c)
  # shellcheck disable=SC2162
  read -a flags < <(pkg-config --cflags --libs inlay-c)
  "${compiler[@]}" -fsanitize=address "${flags[@]}"
  LD_LIBRARY_PATH=$prefix/lib classifies ./classify_c
  # shellcheck disable=SC2162
  read -a flags < <(pkg-config --cflags --libs --static inlay-c)
  "${compiler[@]}" -static "${flags[@]}"
  classifies ./classify_c
  if nm --dynamic --defined-only "$prefix/lib/libinlay.so" | grep -v ' inlay_'; then false; fi
}

check_components() {
  CXX=$clang quietly configure components "$with_prefix"
  build_out
  [[ $(out/app) == "inputs 1 1" ]]
  CXX=$clang quietly configure components -DSOURCE="$source"
  build_out --target {onnx,caffe,opencl,eigen,armnn}_alone
  grep -q 'LINK_LIBRARIES.*libonnx_proto.*libprotobuf' out/build.ninja
}

# In /usr/include, inlay and its dependencies lie beside headers that are only for the host.
check_generated_for_arm() {
  echo '#error "a header of the host"' >"$prefix/include/stdio.h"
  quietly configure generated "$with_prefix" --toolchain "$source/cmake/toolchains/aarch64.cmake"
  build_out
  rm "$prefix/include/stdio.h"
  if grep -E '(-I|-isystem )/usr/include( |$)' out/build.ninja; then false; fi
  classifies qemu-aarch64 out/app
}

# request WORDS ARGUMENTS_OF_FIND_PACKAGE [CMAKE_ARGUMENT...]
request() { says "$1" configure request "$with_prefix" -DREQUEST="$2" "${@:3}"; }

check_refusals() {
  local no_protobuf=-DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON no_headers=-DCMAKE_IGNORE_PATH=/usr/include
  request "found: inlay 1" "0.9;REQUIRED" "$no_protobuf"
  request "found: inlay 0" 99
  request "found: inlay 1, onnx FALSE" "OPTIONAL_COMPONENTS;onnx" "$no_protobuf"
  request "libprotobuf-dev*(failed)" "REQUIRED;caffe" "$no_protobuf"
  request "libonnx-dev*(failed)" "REQUIRED;onnx" -DCMAKE_DISABLE_FIND_PACKAGE_ONNX=ON
  request "libeigen3-dev*(failed)" "REQUIRED;eigen" "$no_headers/eigen3"
  request "opencl-c-headers*(failed)" "REQUIRED;opencl" -DINLAY_OPENCL_INCLUDE_DIR="$work"
  request "libxsimd-dev*libflatbuffers-dev*(failed)" REQUIRED "$no_headers"
  # Of the headers that inlay includes, flatbuffers 1.12 has none.
  mkdir -p old/flatbuffers && touch old/flatbuffers/flatbuffers.h
  request "flatbuffer_builder.h*libflatbuffers-dev*(failed)" REQUIRED -DINLAY_FLATBUFFERS_INCLUDE_DIR="$PWD/old"
  request "no component 'tflite'*(failed)" "REQUIRED;tflite"
  says "libprotobuf-dev*(failed)" configure components -DSOURCE="$source" "$no_protobuf"
  quietly configure "$source" -DCMAKE_CXX_FLAGS=-march=native
  says "names no processor*(failed)" cpack --config out/CPackConfig.cmake
  grep -q "FILE_NAME \"inlay-.*-$(uname -m)\"" "$build/CPackConfig.cmake"
}

# Neither way compiles anything.
check_headers_alone() {
  quietly configure "$source" -DINLAY_BUILD_TOOLS=OFF
  quietly cpack --config out/CPackConfig.cmake -B packages
  dpkg-deb --extract packages/inlay-*-headers.deb unpacked
  says "found: inlay 1" configure request -DCMAKE_PREFIX_PATH="$work/unpacked/usr"
  diff -r unpacked/usr/include "$prefix/include"

  quietly configure "$source" -DCMAKE_CXX_FLAGS=-march=x86-64-v2
  says "command is not built" cmake --install out --prefix unbuilt
  [[ -f unbuilt/share/cmake/inlay/inlay-config.cmake && ! -e unbuilt/bin/inlay ]]
  grep -q 'FILE_NAME "inlay-.*-x86-64-v2"' out/CPackConfig.cmake
  says "command is not built*(failed)" cpack --config out/CPackConfig.cmake
}

cp -r "$source"/tests/packaging/*/ "$source/examples/fashion/model.onnx" .
quietly cmake --install "$build" --prefix first
mv first "$prefix"
"$prefix/bin/inlay" convert model.onnx -o model.inlay

checks=("${@:2}")
(($# > 1)) || mapfile -t checks < <(compgen -A function check_ | cut -d_ -f2-)
for check in "${checks[@]}"; do
  TIMEFORMAT="$check took %0U s of CPU"
  time "check_$check"
done
