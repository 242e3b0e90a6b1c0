"""Generated float models on the emulated Cortex-M boards, against ONNX Runtime."""

import json
import shutil
import sys

import numpy as np
import pytest
from codegen_models import half_layers, short_weights
from generated import ROOT, execute


@pytest.mark.skipif(not all(map(shutil.which, ["arm-none-eabi-g++", "qemu-system-arm"])), reason="no Cortex-M tools")
@pytest.mark.parametrize(
    ("make", "flags"), [(half_layers, ["--core=cortex-m55", "--precision=float16"]), (short_weights, [])]
)
def test_float16_on_a_board(command, make, flags):
    model, outputs = make()
    path = model.save(command.folder / "model.onnx", outputs)
    case = {"model": path.name, "rtol": 1e-5, "atol": 1e-5}
    for kind, arrays in [("inputs", model.inputs), ("outputs", dict(zip(outputs, model.reference(path), strict=True)))]:
        case[kind] = [{"name": name, "file": f"{name}.npy"} for name in arrays]
        for name, array in arrays.items():
            np.save(command.folder / f"{name}.npy", array)
    (command.folder / "case.json").write_text(json.dumps(case))
    script = [sys.executable, ROOT / "benchmarks/cortex_m.py", "--inlay", command.program]
    assert "| close |" in execute(command.folder, *script, *flags, ".").stdout
