# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

# example_prints NAME LINE...: the example must succeed, and print each line.
example_prints() {
  local line
  "../dev/bin/example_$1" | tee "$1.log"
  for line in "${@:2}"; do
    grep -Fxq "$line" "$1.log" || { echo "examples/$1.cpp did not print '$line'" >&2 && return 1; }
  done
}

# The examples that the stages demo, quickstart and firmware do not run. Unoptimised, they build several times sooner.
stage_examples() (
  install_packages clang-19 ocl-icd-libopencl1 pocl-opencl-icd
  need_cli
  cmake --preset dev --log-level=WARNING "$strict" >/dev/null
  build dev example_{graph,custom_layer,streaming,layer_list,eigen,armnn_port,opencl}
  mkdir -p build/examples
  cd build/examples || return
  "$inlay" convert ../../examples/fashion/model.onnx -o model.inlay
  quantize_example int8.inlay

  example_prints graph 'edges [1, 1, 6, 1]: 0 4 4 0 4 4'
  example_prints custom_layer 'clean: 0 0 1 3 4 4'
  example_prints streaming 'chunks of '{10,' 4',' 1'}': 8 0 2 4 0 5 0 6 2 2'
  example_prints layer_list 'class 1'
  { ! ../dev/bin/example_layer_list int8.inlay 2>&1; } | grep IntegerConv
  example_prints eigen {mapped,bound}': class 1'
  example_prints armnn_port 'y: 14 140'
  example_prints opencl 'Conv: on the device' 'class 1'
  OCL_ICD_VENDORS=$PWD example_prints opencl 'device: none' 'class 1'

  clang++-19 -std=c++20 -Wall -Wextra -Werror -I ../../include -c ../../examples/compile_once/{net,main}.cpp
  clang++-19 net.o main.o -o ../dev/bin/example_compile_once
  example_prints compile_once 'scores: float32[1, 10]'
  [[ $(nm --demangle net.o | grep -c 'inlay::Kernel<') != 0 && $(nm --demangle main.o | grep -c 'inlay::Kernel<') == 0 ]]
)

# The three examples whose models are downloads. One speaks, and another must hear it as ONNX Runtime does.
stage_language() {
  local run=examples/language/run.sh out=build/language heard
  "$run" generate 'What is the capital of France?' | grep Paris
  "$run" speak 'Please turn on the light in the kitchen.' "$out/speech.wav"
  heard=$("$run" transcribe "$out/speech.wav")
  grep -i 'light in the kitchen' <<<"$heard"
  "$out/venv/bin/pip" install --quiet --disable-pip-version-check soxr
  [[ $heard == "$("$out/venv/bin/python" tools/check_transcript.py "$out/whisper" "$out/speech.wav")" ]]
}

# The manual's code compiles, its links resolve, and its command lines exist.
stage_manual() {
  install_packages clang-19
  need_python
  need_cli
  INLAY=$inlay "$venv/bin/pytest" --quiet tests/docs
}
