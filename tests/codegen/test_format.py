"""Generated parameters and packed bytes change only together with generated_format_version."""

import hashlib
import re
from pathlib import Path

import numpy as np
from codegen_models import OnnxModel, integer_layers, many_layers, short_weights
from generated import ROOT

RECORD = Path(__file__).parent / "formats.txt"
TARGETS = ["cortex-m55", "neon", "neon-dot", "neon-i8mm", "avx2", "portable"]
TARGETS += [f"{target} --precision float16" for target in ("cortex-m55", "neon-dot")]


def packed_layers():
    """Every float layout, and the integer ones that integer_layers() leaves out."""
    model = OnnxModel()

    def whole(*shape):
        return model.random.integers(-9, 10, shape).astype(np.float32)

    # With one tap of each window set, Winograd's transform adds only zeros, and so is the same on every host.
    one_tap = whole(32, 32, 1, 1) * np.eye(9, dtype=np.float32)[model.random.integers(0, 9, (32, 32))].reshape(
        32, 32, 3, 3
    )
    x = model.input(whole(1, 32, 24, 24))
    y = model.add("Conv", model.add("Conv", x, one_tap, whole(32)), whole(32, 1, 5, 5), group=32)
    y = model.add("ConvTranspose", model.add("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2]), whole(32, 3, 2, 2))
    y = model.add("LayerNormalization", model.add("LRN", y, size=3), whole(10))
    y = model.add(
        "GRU", model.add("Reshape", y, np.int64([3, 10, 10])), whole(1, 12, 10), whole(1, 12, 4), hidden_size=4
    )

    scale, zero = np.float32(0.25), np.uint8(3)
    q = model.add("QuantizeLinear", x, scale, zero)
    weights = whole(32, 32, 3, 3).astype(np.int8)
    q = model.add("QLinearConv", q, scale, zero, weights, scale, np.int8(0), np.float32(8), zero)
    q = model.add("QLinearMatMul", q, scale, zero, q, scale, zero, np.float32(8), zero)
    narrow = model.add("Conv", x, whole(2, 32, 3, 3))
    return model, [y, narrow, model.add("DequantizeLinear", q, scale, zero)]


def test_a_change_of_format_raises_its_version(command):
    models = [integer_layers().saved(command)]
    for make in (many_layers, packed_layers, short_weights):
        model, outputs = make()
        models.append(model.save(command.folder / f"{make.__name__}.onnx", outputs))
    digest = hashlib.sha256()
    for target in TARGETS:
        for model in models:
            command("generate", model, "-o", "model.hpp", "--name", "Model", "--no-strips", "--target", *target.split())
            text = (command.folder / "model.hpp").read_text()
            # Places in the arena are left out, since any plan is as right as another.
            for part in re.findall(r"\.params = .*?(?=\.inputs)|data_\d+\[\] =.*?;\n", text, re.DOTALL):
                digest.update("".join(part.split()).encode())

    source = (ROOT / "include/inlay/codegen/static_model.hpp").read_text()
    version = re.search(r"generated_format_version = (\d+)", source)[1]
    recorded = dict(line.split() for line in RECORD.read_text().splitlines() if not line.startswith("#"))
    assert recorded.get(version) == digest.hexdigest()[:16], (
        "Raise generated_format_version, and the version of any packed format that changed. "
        f"Then add the new version to {RECORD.name}, with {digest.hexdigest()[:16]}."
    )
