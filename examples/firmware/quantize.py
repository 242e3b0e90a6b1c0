"""Quantizes the demo's clothes classifier to int8, measures its accuracy, and writes the firmware's pictures.

Needs onnxruntime and Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

HERE = Path(__file__).parent
CALIBRATION_PICTURES = 500


def read_bytes(file: Path, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header_bytes)


def as_input(picture: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
    return {"image": (picture.reshape(1, 1, 28, 28) / 255).astype(np.float32)}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, pictures: NDArray[np.uint8]) -> None:
        self.inputs = map(as_input, pictures)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.inputs, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    data = parser.parse_args().data
    training, pictures = (
        read_bytes(data / f"{s}-images-idx3-ubyte.gz", 16).reshape(-1, 784) for s in ("train", "t10k")
    )
    labels = read_bytes(data / "t10k-labels-idx1-ubyte.gz", 8)

    original, quantized = HERE.parent / "fashion" / "model.onnx", HERE / "fashion_int8.onnx"
    quantization.quantize_static(
        original,
        quantized,
        Calibration(training[:CALIBRATION_PICTURES]),
        per_channel=True,
        op_types_to_quantize=["Conv", "Relu", "Gemm"],
    )

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise its x86 kernels may saturate sums that are exact elsewhere.
    options.add_session_config_entry("session.x64quantprecision", "1")
    for model in (original, quantized):
        session = onnxruntime.InferenceSession(model, options)
        answers = np.array([session.run(None, as_input(picture))[0].argmax() for picture in pictures])
        print(f"{model.name}: {(answers == labels).sum()} of {len(labels)} held-out pictures are classified correctly")

    # The first test picture of each class, whether the model gets it right or not.
    firsts = np.unique(labels, return_index=True)[1]
    (HERE / "pictures.bin").write_bytes(pictures[firsts].tobytes())
    print("In int8, the firmware's pictures get the classes", answers[firsts])


if __name__ == "__main__":
    main()
