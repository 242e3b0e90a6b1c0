#!/usr/bin/env bash
# Checks objects that were compiled for a newer processor than the rest: `check_level_symbols.sh OBJECT...`. Each
# function that one exports must have its flags' namespace in its name. Otherwise the linker may give that copy to code
# that has to run anywhere.
set -euo pipefail
shared=$(nm --defined-only --extern-only --print-file-name "$@" | awk '$2 ~ /^[TWi]$/ && $3 !~ /with_(avx|sve)/')
if [[ -n $shared ]]; then
  echo "Another object could take these for its own:"
  c++filt <<<"$shared"
  exit 1
fi
