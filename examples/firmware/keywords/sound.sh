#!/usr/bin/env bash
# sound.sh OUT.raw [FILE]: writes FILE as 16 kHz samples, after a second of silence. Without one, espeak-ng says six words
# in a voice that the spotter was not trained on.
set -euo pipefail
convert=(-t s16 -r 16000 -c 1 "$1" gain -3 pad 1 0.5)
if [[ -n ${2-} ]]; then
  sox -V1 -D "$2" "${convert[@]}"
else
  espeak-ng --stdout -v en-us+m3 "Yes. Table. Stop. Go. Seven. No." | sox -V1 -D - "${convert[@]}"
fi
