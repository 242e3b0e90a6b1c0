"""Text to speech with a Piper voice. eSpeak NG gives the phonemes, and the model makes the sound."""

import argparse
import json
from pathlib import Path

import inlay
import numpy as np
import soundfile
from phonemizer import phonemize


def phoneme_ids(text: str, language: str, ids: dict[str, list[int]]) -> list[int]:
    """Piper starts with ^, ends with $, and has a _ after all but the last."""
    phonemes = phonemize(" ".join(text.split()), language, strip=True, with_stress=True, preserve_punctuation=True)
    # A voice has no sound for some punctuation, such as brackets.
    symbols = "_".join(["^", *(symbol for symbol in phonemes if symbol in ids), "$"])
    return [number for symbol in symbols for number in ids[symbol]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", type=Path, help="an .onnx file, with its .onnx.json beside it")
    parser.add_argument("text")
    parser.add_argument("sound", type=Path, help="the WAV file to write")
    arguments = parser.parse_args()

    settings = json.loads(arguments.voice.with_suffix(".onnx.json").read_text(encoding="utf-8"))
    language = {"en": "en-us"}.get(settings["espeak"]["voice"], settings["espeak"]["voice"])
    ids = phoneme_ids(arguments.text, language, settings["phoneme_id_map"])
    scales = [settings["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]

    voice = inlay.Network(arguments.voice, threads="auto")
    samples = voice.run({"input": [ids], "input_lengths": [len(ids)], "scales": scales})["output"]
    soundfile.write(arguments.sound, np.ravel(samples), settings["audio"]["sample_rate"])


if __name__ == "__main__":
    main()
