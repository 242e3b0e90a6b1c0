#!/usr/bin/env bash
# run.sh generate QUESTION     SmolLM2 answers, in int4
# run.sh transcribe SOUND      Whisper writes down English speech
# run.sh speak TEXT OUT.wav    Piper reads the text aloud
# The first use of each installs what it needs and gets its model from Hugging Face, into build/language.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
here=$root/examples/language
out=$root/build/language
bin=$out/venv/bin
export HF_HUB_DISABLE_TELEMETRY=1 ORT_DISABLE_TELEMETRY=1
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"

install_python() {
  install_packages python3-venv
  [[ -x $bin/pip ]] || python3 -m venv "$out/venv"
  "$bin/pip" install --quiet --disable-pip-version-check "$@"
}

# download REPOSITORY FOLDER FILE...
download() {
  local file
  for file in "${@:3}"; do
    [[ -f $2/$file ]] || "$bin/hf" download --quiet "$1" "$file" --local-dir "$2"
  done
}

build_example() (
  cd "$root"
  install_packages libsndfile1-dev libsamplerate0-dev
  # shellcheck disable=SC2119 # the arguments are not for CMake
  configure_release
  build release "example_$1"
)

# ONNX Runtime's model builder needs PyTorch, which is a large download.
export_smollm2() {
  install_python torch 'transformers<5' onnx onnx_ir onnxruntime
  install_python --no-deps 'onnxruntime-genai<0.12'
  "$bin/python" -m onnxruntime_genai.models.builder --model_name HuggingFaceTB/SmolLM2-135M-Instruct --precision int4 \
    --execution_provider cpu --output "$1.partial" --cache_dir "$out/hub" --extra_options hf_token=false
  mv "$1.partial" "$1"
}

generate() {
  local model=$out/smollm2
  local tokens=("$bin/python" "$here/tokens.py" "$model/tokenizer.json")
  {
    build_example generate
    [[ -d $model ]] || export_smollm2 "$model"
  } >&2
  "${tokens[@]}" $'<|im_end|><|im_start|>user\n'"$1"$'<|im_end|>\n<|im_start|>assistant\n' |
    "$root/build/release/bin/example_generate" "$model/model.onnx" | "${tokens[@]}"
}

transcribe() {
  local model=$out/whisper
  local tokens=("$bin/python" "$here/tokens.py" "$model/tokenizer.json")
  {
    build_example transcribe
    install_python huggingface_hub 'tokenizers>=0.21,<1'
    download Xenova/whisper-tiny "$model" onnx/{encoder_model,decoder_model_merged}.onnx tokenizer.json
  } >&2
  "${tokens[@]}" '<|endoftext|><|startoftranscript|><|en|><|transcribe|><|notimestamps|>' |
    "$root/build/release/bin/example_transcribe" "$model"/onnx/{encoder_model,decoder_model_merged}.onnx "$1" |
    "${tokens[@]}"
}

speak() {
  local voice=en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx
  {
    install_dependencies
    install_packages python3-dev libespeak-ng1
    install_python huggingface_hub phonemizer soundfile
    [[ -x $bin/inlay ]] || CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) install_python "$root"
    download rhasspy/piper-voices "$out/piper" "$voice" "$voice.json"
  } >&2
  "$bin/python" "$here/speak.py" "$out/piper/$voice" -- "$1" "$2"
}

case "${1-} $#" in
  'generate 2' | 'transcribe 2' | 'speak 3') "$@" ;;
  *)
    sed --quiet '2,4s/^# //p' "$0" >&2
    exit 2
    ;;
esac
