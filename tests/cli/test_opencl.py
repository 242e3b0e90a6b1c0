"""--backend opencl and `inlay devices`."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from cli_models import save_chain, save_model

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
chain (float[2, 4] x) => (float[2, 4] positive, float[2, 4] sums) <int64 axis = {1}> {
  positive = Relu(x)
  sums = CumSum(positive, axis)
}"""
X = np.array([[1, -2, 3, -4], [-5, 6, 7, 8]], np.float32)
OPENCL = ["model", "--backend", "opencl"]


@pytest.fixture(autouse=True)
def model(command):
    onnx.save(onnx.parser.parse_model(MODEL), command.folder / "model")


@pytest.fixture
def device(command):
    if "INLAY_REQUIRE_OPENCL" not in os.environ and subprocess.run([command.program, "devices"]).returncode != 0:
        pytest.skip("there is no OpenCL device")
    return command.json("devices")["devices"][0]


def test_names_the_device_and_keeps_its_programs(command, device):
    flags = [*OPENCL, "--device", "0", "--cache-dir", "cache", "--output", "positive"]
    np.testing.assert_array_equal(command.infer(*flags, inputs={"x": X})[0], np.maximum(X, 0))
    assert f"1 of 1 layers run on the OpenCL device '{device['name']}'" in command("run", *flags).stderr
    report = command.json("bench", *flags, "--runs", "2")
    assert (report["device"]["name"], report["layers_on_device"], report["device_bytes"]) == (device["name"], 1, 64)
    assert len(list(Path(command.folder, "cache").iterdir())) == 1


def test_says_why_a_layer_is_on_the_cpu(command, device):
    reasons = {layer["layer"]: layer["reason"] for layer in command.json("run", *OPENCL)["layers_on_cpu"]}
    assert "no OpenCL kernel" in reasons["Accumulate"]
    assert "too small" in reasons["Unary"]
    command.refuses("run", *OPENCL, "--device", "abacus", words=["abacus", device["name"]])


def test_starts_without_a_driver_and_says_so(command, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(command.folder))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    command("run", "model")
    command.refuses("run", *OPENCL, words=["no OpenCL"])
    command.refuses("devices", words=["no OpenCL"])


def test_its_flags_need_the_backend(command):
    command.refuses("run", "model", "--half", words=["--half", "--backend opencl"], status=2)


def test_compare_allows_for_half_storage(command, device):
    flags = ["compare", *OPENCL, "--half", "--cache-dir", "cache", "--output", "y"]
    save_chain(command, ["a", "y"], "Tanh")
    assert command.json(*flags)["agree"]
    assert not command.json(*flags, "--rtol", "1e-5", status=1)["agree"]


OCLGRIND = next(Path("/usr/lib/oclgrind").glob("liboclgrind-rt.so"), None)
PIXEL_LIBRARY = """
#include <dlfcn.h>
static void* driver;
void enableOpenCL(void) { driver = dlopen(DRIVER, RTLD_NOW); }
void* loadOpenCLPointer(const char* name) { return driver ? dlsym(driver, name) : 0; }
"""


@pytest.fixture
def loader_without_drivers(command, monkeypatch):
    """Oclgrind stands in for a vendor's library, since it exports the functions itself."""
    if OCLGRIND is None:
        pytest.skip("Oclgrind is not installed")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(command.folder))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(command.folder))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)


def test_tries_malis_library_after_a_loader_with_no_driver(command, loader_without_drivers):
    (command.folder / "libmali.so").symlink_to(OCLGRIND)
    np.testing.assert_array_equal(command.infer(*OPENCL, "--output", "positive", inputs={"x": X})[0], np.maximum(X, 0))


def test_wakes_the_library_of_a_pixel_phone(command, loader_without_drivers):
    compiler = ["gcc", "-shared", "-fPIC", f'-DDRIVER="{OCLGRIND}"', "-x", "c", "-", "-o", "libOpenCL-pixel.so"]
    subprocess.run(compiler, input=PIXEL_LIBRARY, text=True, cwd=command.folder, check=True)
    assert "Oclgrind" in command("devices").stdout


def test_takes_only_the_library_that_is_named(command, loader_without_drivers, monkeypatch):
    monkeypatch.setenv("INLAY_OPENCL_LIBRARY", str(OCLGRIND))
    assert "Oclgrind" in command("devices").stdout
    (command.folder / "libmali.so").symlink_to(OCLGRIND)
    monkeypatch.setenv("INLAY_OPENCL_LIBRARY", "libabacus.so")
    command.refuses("devices", words=["libabacus.so"])


def test_a_product_with_integer_weights_runs_on_the_device(command, device):
    weights = np.random.default_rng(0).integers(-128, 128, (32, 128), np.int8)
    nodes = [
        onnx.helper.make_node("DequantizeLinear", ["stored", "scale"], ["w"]),
        onnx.helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    constants = {"stored": weights, "scale": np.array(0.5, np.float32)}
    save_model(command, nodes, [("x", onnx.TensorProto.FLOAT, [1, 32])], ["y"], constants)
    assert "BlockDense" in command.json("inspect", "model")["layer_list"]
    x = np.arange(32, dtype=np.float32)[None]
    np.testing.assert_array_equal(command.infer(*OPENCL, "--cache-dir", "", inputs={"x": x})[0], x @ weights / 2)
    assert "1 of 1 layers run on the OpenCL device" in command("run", *OPENCL, "--cache-dir", "").stderr
