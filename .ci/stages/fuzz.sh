# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

# A short run of each fuzzer from a fixed seed. docs/robustness.md says how to make a long one.
stage_fuzz() {
  install_dependencies
  install_packages clang-19 libclang-rt-19-dev
  cmake --preset sanitize --log-level=WARNING "$strict" >/dev/null
  build sanitize inlay_fuzzers
  local seeds target
  for seeds in tests/fuzz/seeds/*; do
    target=build/sanitize/bin/fuzz_${seeds##*/}
    rm -rf "$target.corpus" && mkdir "$target.corpus"
    if ! "$target" -seed=1 -runs=1500 -malloc_limit_mb=300 -print_funcs=0 -artifact_prefix="$target." \
      "$target.corpus" "$seeds" 2>"$target.log"; then
      tail -n 60 "$target.log"
      return 1
    fi
    echo "${seeds##*/}: $(grep DONE "$target.log")"
  done
}
