# shellcheck shell=bash disable=SC2154
# Sourced by .ci/run, which sets the variables.

stage_packaging() {
  need_cli
  need_cross_tools
  install_packages clang-19 pkgconf
  tests/packaging/check.sh build/release
}
