"""A float Caffe model, quantized and generated, gives the host's bits on the emulated Cortex-M boards."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from caffe_files import Layer, write_net

ROOT = Path(__file__).parents[3]


@pytest.mark.skipif(not all(map(shutil.which, ["arm-none-eabi-g++", "qemu-system-arm"])), reason="no Cortex-M tools")
def test_from_caffe_to_a_board(command):
    random = np.random.default_rng(0)

    def blobs(*shape):
        return [random.normal(0, 0.2, shape), random.normal(0, 0.1, shape[0])]

    layers = [
        Layer("Convolution", "convolution_param { num_output: 6 kernel_size: 3 }", blobs(6, 3, 3, 3), "a", "b"),
        Layer("ReLU", bottoms="b", tops="b"),
        Layer("Pooling", "pooling_param { pool: MAX kernel_size: 3 stride: 2 }", bottoms="b", tops="c"),
        Layer("InnerProduct", "inner_product_param { num_output: 7 }", blobs(7, 150), "c", "d"),
        Layer("Softmax", bottoms="d"),
    ]
    model = write_net(command.folder, layers, {"a": (1, 3, 12, 12)})
    (command.folder / "samples").mkdir()
    for index, sample in enumerate(random.random((8, 1, 3, 12, 12), np.float32)):
        np.save(command.folder / f"samples/{index}.npy", sample)
    command("quantize", *model, "--calibration", "samples", "-o", "net.inlay")

    inputs = {"a": random.random((1, 3, 12, 12), np.float32)}
    on_host = command.infer("net.inlay", inputs=inputs)[0]
    np.testing.assert_allclose(on_host, command.infer(*model, inputs=inputs)[0], atol=0.03)
    case = {"model": "net.inlay", "rtol": 0, "atol": 0}
    case["inputs"] = [{"name": "a", "file": "input_0.npy"}]
    case["outputs"] = [{"name": "y", "file": "on_host.npy"}]
    np.save(command.folder / "on_host.npy", on_host)
    (command.folder / "case.json").write_text(json.dumps(case))
    script = [sys.executable, ROOT / "benchmarks/cortex_m.py", "--inlay", command.program, "--core=cortex-m4"]
    assert "| identical |" in subprocess.check_output([*script, command.folder], text=True)
