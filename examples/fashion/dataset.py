"""Reads Fashion-MNIST. As a program, it writes the labels and the pictures that the examples use.

Needs numpy, pillow and Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

HERE = Path(__file__).parent
DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
LABELS = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot"]
SAMPLES = 6
CALIBRATION_PICTURES_PER_CLASS = 3


def read_split(folder: Path, split: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The pictures of "train" or "t10k" as [N, 1, 28, 28], and their labels."""

    def read(kind: str, header_bytes: int) -> NDArray[np.uint8]:
        data = gzip.decompress((folder / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header_bytes).copy()

    return read("images-idx3", 16).reshape(-1, 1, 28, 28), read("labels-idx1", 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    data = parser.parse_args().data
    (HERE / "labels.txt").write_text("\n".join(LABELS) + "\n")

    # The first test picture of each class, whether the model gets it right or not.
    pictures, labels = read_split(data, "t10k")
    firsts = np.unique(labels, return_index=True)[1]
    (HERE.parent / "firmware" / "pictures.bin").write_bytes(pictures[firsts].tobytes())
    for index in sorted(firsts)[:SAMPLES]:
        Image.fromarray(pictures[index, 0]).save(HERE / f"{LABELS[labels[index]]}.png")

    pictures, labels = read_split(data, "train")
    (HERE / "calibration").mkdir(exist_ok=True)
    for label, name in enumerate(LABELS):
        for index, picture in enumerate(pictures[labels == label][:CALIBRATION_PICTURES_PER_CLASS]):
            Image.fromarray(picture[0]).save(HERE / "calibration" / f"{name}-{index}.png")


if __name__ == "__main__":
    main()
