#!/usr/bin/env python3
"""Compare inlay with ONNX Runtime on two pretrained models from Hugging Face.

    pip install huggingface_hub onnxruntime onnxscript timm torch
    cmake --preset release && cmake --build --preset release --target inlay_cli example_embeddings
    tools/check_pretrained.py

It downloads about 140 MB. Each error is relative to ONNX Runtime's largest output.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import numpy.typing as npt
import onnxruntime
import timm
import torch
from huggingface_hub import hf_hub_download

TOLERANCE = 1e-3
SENTENCES = "Xenova/all-MiniLM-L6-v2"
PICTURES = "resnet18.a1_in1k"
BATCHES = [
    ["A cat sleeps on the sofa.", "The kitten is napping.", "Interest rates rose again, unsurprisingly."],
    ["Yes"],
    ["The quick brown fox jumps over the lazy dog. " * count for count in (1, 12)],
    [f"Sensor {number} reads {number * 37} kilopascals." for number in range(8)],
    ["Firmware doesn't allocate. " * 50],
    ["Yes"],
]

Comparison = tuple[str, npt.NDArray[np.float32], npt.NDArray[np.float32]]


def embeddings(programs: Path, scratch: Path) -> Iterator[Comparison]:
    """Every batch runs on one loaded network."""
    model, vocabulary = (hf_hub_download(SENTENCES, name) for name in ("onnx/model.onnx", "vocab.txt"))
    text = "\n\n".join("\n".join(batch) for batch in BATCHES)
    subprocess.run([programs / "example_embeddings", model, vocabulary, scratch], input=text, text=True, check=True)
    session = onnxruntime.InferenceSession(model)
    for number in range(len(BATCHES)):
        ids, states = (np.load(scratch / f"{number}_{name}.npy") for name in ("tokens", "states"))
        inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)}
        yield f"{SENTENCES} at {ids.shape}", states, session.run(None, inputs)[0]


def classes(programs: Path, scratch: Path) -> Iterator[Comparison]:
    model = scratch / "pictures.onnx"
    torch.manual_seed(0)
    image = torch.randn(1, 3, 224, 224)
    network = timm.create_model(PICTURES, pretrained=True).eval()
    torch.onnx.export(network, (image,), model, input_names=["image"], verbose=False)
    np.save(scratch / "image.npy", image.numpy())
    run = [programs / "inlay", "run", model, f"--input=image={scratch / 'image.npy'}", "--output-dir", scratch]
    subprocess.run(list(map(str, run)), check=True, stdout=subprocess.DEVNULL)
    expected = onnxruntime.InferenceSession(model).run(None, {"image": image.numpy()})[0]
    yield f"timm/{PICTURES}", np.load(scratch / "output_0.npy"), expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, default=Path(__file__).parent.parent / "build/release/bin")
    programs = parser.parse_args().programs
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, got, expected in [*embeddings(programs, Path(scratch)), *classes(programs, Path(scratch))]:
            error = np.abs(got - expected).max() / np.abs(expected).max() if got.shape == expected.shape else np.inf
            passed &= bool(error <= TOLERANCE)
            print(f"{'ok  ' if error <= TOLERANCE else 'FAIL'} {error:.1e}  {name}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
