"""Generated float models on the emulated Cortex-M boards, against ONNX Runtime."""

import json
import re
import shutil
import sys

import numpy as np
import pytest
from codegen_models import half_layers, many_layers, short_weights
from generated import ROOT, execute

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["arm-none-eabi-g++", "qemu-system-arm"])), reason="no Cortex-M tools"
)


@pytest.mark.parametrize(
    ("make", "flags"),
    [
        (half_layers, ["--core=cortex-m55", "--precision=float16"]),
        (half_layers, ["--core=cortex-m55"]),
        (many_layers, ["--core=cortex-m55"]),
        (short_weights, []),
    ],
)
def test_floats_on_a_board(command, make, flags):
    model, outputs = make()
    path = model.save(command.folder / "model.onnx", outputs)
    case = {"model": path.name, "rtol": 1e-5, "atol": 1e-5}
    for kind, arrays in [("inputs", model.inputs), ("outputs", dict(zip(outputs, model.reference(path), strict=True)))]:
        case[kind] = [{"name": name, "file": f"{kind}{index}.npy"} for index, name in enumerate(arrays)]
        for item, array in zip(case[kind], arrays.values(), strict=True):
            np.save(command.folder / item["file"], array)
    (command.folder / "case.json").write_text(json.dumps(case))
    script = [sys.executable, ROOT / "benchmarks/cortex_m.py", "--inlay", command.program]
    assert re.search(r"\| (close|identical) \|", execute(command.folder, *script, *flags, ".").stdout)
