"""Every allocation-free case under $INLAY_CORPUS gives tier one's results as a generated header."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from generated import Program

CORPUS = Path(os.environ.get("INLAY_CORPUS", "")).absolute()
pytestmark = pytest.mark.skipif("INLAY_CORPUS" not in os.environ, reason="INLAY_CORPUS names no folder of cases")

ARENA_LIMITS = {
    "kws_dscnn_int8": 17232,
    "resnet8_int8": 40960,
    "vww_mobilenet_int8": 40960,
    "anomaly_autoencoder_int8": 1160,
}


def read_case(folder: Path) -> tuple[list, dict]:
    case = json.loads((folder / "case.json").read_text())
    inputs = {entry["name"]: np.load(folder / entry["file"]) for entry in case["inputs"]}
    arguments = [folder / case["model"], *(["--weights", folder / case["weights"]] if "weights" in case else [])]
    arguments += [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in inputs.items()]
    return arguments + [f"--output={entry['name']}" for entry in case["outputs"]], inputs


@pytest.mark.parametrize(
    ("target", "formats"), [("avx2", ["onnx", "tflite", "caffe"]), ("cortex-m4", ["tflite"])], ids=["avx2", "cortex-m4"]
)
def test_results_match_tier_one(command, target, formats):
    if "avx2" not in command("run", "--help").stdout:
        pytest.skip("this build has no avx2 backend")
    program, expected = Program(command), {}
    for folder in sorted(path.parent for name in formats for path in (CORPUS / name).glob("*/case.json")):
        arguments, inputs = read_case(folder)
        model = command.json("inspect", *arguments)
        if not model["allocation_free"]:
            words = ["node '", "needs allocation"]
            command.refuses("generate", *arguments, "-o", "no.hpp", "--name", "No", "--target", target, words=words)
            continue
        inputs = {port["name"]: inputs[port["name"]].astype(port["type"]) for port in model["inputs"]}
        report = program.add(folder.name, target, *arguments, inputs=inputs)
        print(folder.name, model["arena_bytes"], report["arena_bytes"], report["weight_bytes"])
        if target == "cortex-m4" and folder.name in ARENA_LIMITS:
            assert report["arena_bytes"] <= ARENA_LIMITS[folder.name]
        expected[folder.name] = command.infer(*arguments, "--backend", "avx2", inputs=inputs)
    assert expected
    program.run("-O1", "-mavx2", "-mfma")
    for name, outputs in expected.items():
        program.expect(name, outputs)
