# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

# build_wheel FOLDER [CMAKE_ARGUMENT...], into FOLDER/dist.
build_wheel() {
  install_dependencies
  install_packages python3-dev
  need_python
  rm -rf "$1"/{dist,site}
  local IFS=';'
  CMAKE_BUILD_PARALLEL_LEVEL=$cores "$venv/bin/pip" wheel --quiet --no-deps --no-build-isolation . \
    --wheel-dir "$1/dist" --config-settings "build-dir=$1" --config-settings "cmake.args=$strict;${*:2}"
}

# The Python module, as a wheel: alone in a new environment outside the checkout, and then under its tests.
stage_wheel() (
  local tree=$PWD/build/wheel fresh
  # With the compiler named as in the release preset, ccache has most of the objects.
  build_wheel "$tree" -DCMAKE_CXX_COMPILER=c++

  fresh=$(mktemp -d)
  trap 'rm -rf "$fresh"' EXIT
  python3 -m venv "$fresh"
  "$fresh/bin/pip" install --quiet --disable-pip-version-check "$tree"/dist/*.whl
  "$fresh/bin/inlay" run examples/fashion/model.onnx --input examples/fashion/coat.png --top 1
  "$fresh/bin/python" -I -c 'import inlay; print(inlay.Network("examples/fashion/model.onnx").inputs)'
  ldd "$fresh"/lib/*/site-packages/inlay/_inlay*.so | grep -E 'libprotobuf.*/inlay/libs/'

  "$venv/bin/pip" install --quiet --no-deps --target "$tree/site" "$tree"/dist/*.whl
  PYTHONPATH=$tree/site "$venv/bin/pytest" --quiet tests/python
)

# Cross-builds the wheel for Debian 12 on AArch64, and runs it in that system's Python under qemu.
stage_aarch64_wheel() (
  need_cross_tools
  local tree=$PWD/build/aarch64-wheel root=$PWD/build/arm64-packages
  unpack_packages arm64 "$root" "${onnx_packages[@]}" zlib1g-dev python3.11-minimal libpython3.11-{dev,minimal,stdlib} \
    libonnxifi libexpat1 libffi8
  _PYTHON_HOST_PLATFORM=linux_aarch64 SETUPTOOLS_EXT_SUFFIX=.cpython-311-aarch64-linux-gnu.so \
    build_wheel "$tree" -DCMAKE_SYSTEM_{NAME=Linux,PROCESSOR=aarch64} -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_FIND_ROOT_PATH="$root" -DPython_INCLUDE_DIR="$root/usr/include/python3.11" \
    -DCMAKE_CXX_FLAGS="-Wno-psabi -isystem $root/usr/include" -DINLAY_WITH_OPENCL=OFF
  "$venv/bin/pip" install --quiet --only-binary :all: --platform linux_aarch64 --platform manylinux_2_28_aarch64 \
    --target "$tree/site" "$tree"/dist/*.whl
  PYTHONPATH=$tree/site qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu \
    -E LD_LIBRARY_PATH="$root/lib/aarch64-linux-gnu:$root/usr/lib/aarch64-linux-gnu" "$root/usr/bin/python3.11" -c '
import inlay, numpy, sys
net = inlay.Network("examples/fashion/model.onnx")
image = numpy.zeros((1, 1, 28, 28))
image[..., 9:19], image[..., 9:, 13:15] = 0.8, 0
sys.exit((net.target, net.run({"image": image})["scores"].argmax()) != ("neon-dot", 1))'
  ls "$tree"/dist/*.whl
)
