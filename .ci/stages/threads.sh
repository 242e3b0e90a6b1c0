# shellcheck shell=bash
# Sourced by .ci/run.

# Contexts on one network, under ThreadSanitizer.
stage_threads() {
  install_dependencies
  install_packages clang-19 libclang-rt-19-dev
  mkdir -p build
  clang++-19 -std=c++20 -march=native -g1 -fsanitize=thread -Wall -Wextra -Werror -I include \
    tests/threads/contexts.cpp -o build/contexts
  build/contexts
}
