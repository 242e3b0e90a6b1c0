"""Counts the held-out pictures that the demo's model, or a quantized copy of it, classifies correctly.

Needs inlay's Python module, and what dataset.py needs.
"""

import argparse
from pathlib import Path

import inlay
from dataset import DEBIAN_FOLDER, read_split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    options = parser.parse_args()
    pictures, labels = read_split(options.data, "t10k")
    for model in options.models:
        net = inlay.Network(model)
        answers = [net.run({"image": picture[None] / 255})["scores"].argmax() for picture in pictures]
        print(f"{model}: {(labels == answers).sum()} of {len(labels)} held-out pictures are classified correctly")


if __name__ == "__main__":
    main()
