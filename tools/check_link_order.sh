#!/usr/bin/env bash
# Checks that a program's inline functions come from the given objects: `check_link_order.sh PROGRAM OBJECT...`. The
# linker keeps the first copy that it meets, and an unoptimised one would be right, but slow. Copies are told by size.
set -euo pipefail
functions() { nm --defined-only --print-size "$@" | awk '$3 ~ /^[TW]$/ && $4 ~ /^_ZNK?5inlay/ { print $4, $2 }'; }
optimised=$(functions "${@:2}")
linked=$(functions "$1")
[[ -n $optimised && -n $linked ]] || { echo "There are no functions to compare."; exit 1; }
others=$(awk 'NR == FNR { named[$1]; sized[$0]; next } $1 in named && !($0 in sized) { print $1 }' \
  <(echo "$optimised") <(echo "$linked"))
if [[ -n $others ]]; then
  echo "$1 has other copies of these:"
  c++filt <<<"$others"
  exit 1
fi
