#!/usr/bin/env bash
# Builds the command line and the GoogleTest suite, and runs the suite. Any arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages libonnx-testdata
configure_release "$@"
build release
ctest --preset release --parallel "$(nproc)"
