# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

# The OpenCL backend against CpuRef on PoCL and under Oclgrind, without a driver, and on a sample of the corpus.
stage_opencl() (
  install_packages opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd oclgrind
  need_python
  need_cli
  build release test_backends_opencl
  local tests=(build/release/bin/test_backends_opencl --gtest_brief=1) out=$PWD/build/opencl
  mkdir -p "$out/no-drivers"
  OCL_ICD_VENDORS=$out/no-drivers "${tests[@]}" --gtest_filter='OpenClWithoutDevice.*' | grep 'PASSED.* 1 test'

  export INLAY_REQUIRE_OPENCL=1
  # Oclgrind runs one kernel at a time, and reports any failed call. It exits with 0 whatever it finds.
  OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 \
    OCLGRIND_CHECK_API=1 "${tests[@]}" --gtest_filter='-*RunAtOnce*:*BuildError*' 2>"$out/oclgrind.log"
  if grep -v -m 100 'warnings\? generated' "$out/oclgrind.log"; then
    return 1
  fi

  "${tests[@]}"
  INLAY=$inlay "$venv/bin/pytest" --quiet tests/cli/test_opencl.py
  if [[ -d $shared/corpus ]]; then
    # Without a home there is no cache of programs, which PoCL would compile a second time to fill.
    local board=(--inlay "env -u HOME -u XDG_CACHE_HOME POCL_CACHE_DIR=$out/pocl $inlay" --backend opencl)
    run_cases "${board[@]}" --exact "$shared"/corpus/tflite/{kws_dscnn,resnet8}_int8
    run_cases "${board[@]}" "$shared"/corpus/onnx/mnist_cntk_op8 "$shared"/corpus/onnx-kinds/{dynamic_batch,empty_tensors}
  fi
)
