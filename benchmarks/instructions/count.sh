#!/usr/bin/env bash
# Prints the instructions of one inference on an emulated Arm processor: those of two timed runs, less those of one.
# Usage: count.sh PRESET MODEL [BENCH OPTION...], after building inlay_cli with that preset.
set -euo pipefail
root=$(dirname "$0")/../..
build=$root/build/${1:?name a preset, such as aarch64}
bench=("$build/bin/inlay" bench "${2:?name a model}" "${@:3}")
IFS=';' read -ra emulator < <(sed -n 's/^CMAKE_CROSSCOMPILING_EMULATOR:[A-Z]*=//p' "$build/CMakeCache.txt")

g++ -O2 -shared -fPIC "$root/benchmarks/instructions/plugin.cpp" -o "$build/count.so"

count() {
  local log
  if ! log=$("${emulator[@]}" -plugin "$build/count.so" "${bench[@]}" --runs "$1" 2>&1 >/dev/null); then
    echo "$log" >&2
    return 1
  fi
  sed -n 's/^instructions //p' <<<"$log"
}

one=$(count 1)
two=$(count 2)
echo $((two - one))
