"""Print what ONNX Runtime hears in a sound file, from the features of Hugging Face's own extractor.

    check_transcript.py WHISPER_FOLDER SOUND

It shares no code with examples/language/transcribe.cpp, which must print the same.
"""

import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import soundfile
import soxr
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor

LONGEST_TRANSCRIPT = 448


def main(folder: Path, sound: Path) -> None:
    samples, rate = soundfile.read(sound, dtype="float32", always_2d=True)
    extractor = WhisperFeatureExtractor()
    mono = soxr.resample(samples.mean(axis=1), rate, extractor.sampling_rate)
    features = extractor(mono, sampling_rate=extractor.sampling_rate, return_tensors="np")["input_features"]
    encoder = onnxruntime.InferenceSession(folder / "onnx/encoder_model.onnx")
    decoder = onnxruntime.InferenceSession(folder / "onnx/decoder_model_merged.onnx")

    # With no cache, each run reads all the tokens so far.
    feed = {
        port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
        for port in decoder.get_inputs()
        if port.name.startswith("past")
    }
    feed["encoder_hidden_states"] = encoder.run(None, {"input_features": features})[0]
    feed["use_cache_branch"] = np.array([False])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    ids = tokenizer.encode("<|startoftranscript|><|en|><|transcribe|><|notimestamps|>", add_special_tokens=False).ids
    while ids[-1] != tokenizer.token_to_id("<|endoftext|>") and len(ids) < LONGEST_TRANSCRIPT:
        ids.append(int(decoder.run(["logits"], feed | {"input_ids": np.array([ids])})[0][0, -1].argmax()))
    print(tokenizer.decode(ids))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
