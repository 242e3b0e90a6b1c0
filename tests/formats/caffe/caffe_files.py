"""Writes a small prototxt with its caffemodel."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass
class Layer:
    type: str
    settings: str = ""
    blobs: list = field(default_factory=list)
    bottoms: str = "a"
    tops: str = "y"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def sized(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def encode_blob(array: np.ndarray) -> bytes:
    return sized(7, sized(1, b"".join(map(varint, array.shape)))) + sized(5, array.astype("<f4").tobytes())


def write_net(folder: Path, layers: list[Layer], shapes: dict) -> list[str]:
    """Returns the arguments that name the two files."""
    text, weights = 'name: "net"\n', sized(1, b"net")
    for name, shape in shapes.items():
        text += f'input: "{name}" input_shape {{ dim: {list(shape)} }}\n'
    for index, layer in enumerate(layers):
        name = f"layer{index}"
        text += f'layer {{ name: "{name}" type: "{layer.type}" bottom: {layer.bottoms.split()} '
        text += f"top: {layer.tops.split()} {layer.settings} }}\n"
        weights += sized(100, sized(1, name.encode()) + b"".join(sized(7, encode_blob(blob)) for blob in layer.blobs))
    (folder / "net.prototxt").write_text(text)
    (folder / "net.caffemodel").write_bytes(weights)
    return ["net.prototxt", "--weights", "net.caffemodel"]
