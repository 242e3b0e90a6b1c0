# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

# The examples, random layers and MLPerf Tiny on the emulated Cortex-M boards; the vendored forms; program sizes.
stage_firmware() {
  need_python
  need_cli
  local core out=build/firmware support=examples/firmware/board
  INLAY=$inlay examples/firmware/run.sh | tee build/firmware.log
  INLAY=$inlay examples/firmware/run.sh loaded cortex-m55 | tee -a build/firmware.log
  # Three programs, each of which classifies ten pictures correctly.
  [[ $(grep -Ec '^(.+) looks like \1 ' build/firmware.log) == 30 ]]
  INLAY=$inlay examples/firmware/run.sh keywords cortex-m4 | tee build/keywords.log
  [[ $(awk '$1 == "heard" { print $2 }' build/keywords.log | xargs) == 'yes stop go no' ]]
  for core in cortex-m0plus cortex-m4 cortex-m55; do
    "$support/board.sh" "$core" "$out/trials.elf" -I include tests/backends/cortex_m_on_board.cpp "$support/heap.cpp"
  done
  INLAY=$inlay "$venv/bin/pytest" --quiet tests/codegen/test_helium.py tests/formats/caffe/test_firmware.py tests/firmware
  if [[ -d $shared/corpus ]]; then
    "$venv/bin/python" benchmarks/cortex_m.py --inlay "$inlay" \
      "$shared"/corpus/tflite/{kws_dscnn,resnet8,vww_mobilenet,anomaly_autoencoder,dtln_lstm}_int8 \
      "$shared/corpus/tflite/arm_kws_dscnn_int16" |
      awk -f benchmarks/firmware/limits.awk
  fi

  python3 tools/amalgamate.py --check
  "$support/board.sh" cortex-m55 "$out/vendored.elf" examples/firmware/generated.cpp -I "$out" -Wa,-Iexamples/firmware \
    -include single_include/inlay/firmware.hpp | grep 'trouser looks like trouser'
  build release bundle
  arm-none-eabi-g++ -std=gnu++20 -fsyntax-only -I single_include -I build/release/bundle examples/quickstart.cpp
  g++ -std=c++20 -march=native -fsyntax-only -I single_include examples/quickstart.cpp
  benchmarks/size/measure.sh --quick
}
