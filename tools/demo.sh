#!/usr/bin/env bash
# Builds examples/classify.cpp, and classifies the sample pictures with the model that is beside them.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

configure_release "$@"
build release example_classify
build/release/bin/example_classify examples/fashion/{model.onnx,labels.txt,*.png}
