"""What a generated model links on a Cortex-M4, and what it keeps in flash."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent.parent
sys.path.append(str(ROOT / "tests/codegen"))
from codegen_models import Model, OnnxModel, integer_layers, options  # noqa: E402

pytestmark = pytest.mark.skipif(not shutil.which("arm-none-eabi-g++"), reason="no Cortex-M tools")


def compile_for_m4(command, model) -> tuple[dict, int, set[str]]:
    """The generator's report, the bytes of code, and the functions that it takes from libraries."""

    def output_of(*words):
        return subprocess.check_output(words, cwd=command.folder, text=True)

    sizes = command.json("generate", model, "-oNet.hpp", "--name=Net", "--target=cortex-m4", "--extern-c")
    flags = ["-std=c++20", "-O2", "-DNDEBUG", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-fno-exceptions", "-Wno-psabi"]
    (command.folder / "net.cpp").write_text('#include "Net.hpp"\n')
    output_of("arm-none-eabi-g++", *flags, f"-I{ROOT}/include", "-c", "net.cpp")
    code = int(output_of("arm-none-eabi-size", "net.o").splitlines()[1].split()[0]) - sizes["weight_bytes"]
    return sizes, code, set(output_of("arm-none-eabi-nm", "--undefined-only", "--format=just-symbols", "net.o").split())


def test_only_the_activations_in_use_are_linked(command):
    def code_with(activation):
        model = OnnxModel()
        y = model.add(activation, model.add("MatMul", model.input(model.real(1, 16)), model.real(16, 16)))
        return compile_for_m4(command, model.save(command.folder / "model.onnx", [y]))[1]

    assert code_with("Relu") < code_with("Tanh") < 4000


def test_an_int8_model_with_float_ends_has_no_doubles(command):
    model, random = Model(), np.random.default_rng(0)
    graph = model.main

    def add(name, inputs, shape, quantization=(0.1, 3), table=None):
        return graph.add(name, inputs, [graph.tensor(np.int8, shape, quantization)], table)

    x = add("QUANTIZE", [graph.input(np.zeros((1, 4, 4, 8), np.float32))], (1, 4, 4, 8))
    x = add("MUL", [x, add("LOGISTIC", [x], (1, 4, 4, 8), (1 / 256, -128))], (1, 4, 4, 8), table=options("Mul"))
    x = add("MEAN", [x, graph.constant(np.int32([1, 2]))], (1, 8), table=options("Reducer"))
    weights = graph.constant(random.integers(-127, 128, (6, 8), np.int8), (0.01, 0))
    x = add("FULLY_CONNECTED", [x, weights], (1, 6), table=options("FullyConnected"))
    x = add("SOFTMAX", [x], (1, 6), (1 / 256, -128), options("Softmax", beta=1.0))
    graph.add("DEQUANTIZE", [x], [graph.output(np.float32, (1, 6))])
    sizes, _, imported = compile_for_m4(command, model.saved(command))
    assert sizes["warnings"] == []
    assert [name for name in imported if name.startswith("__aeabi_d") or name.endswith("2d")] == []


@pytest.mark.parametrize("core", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("flags", ["-O0", "-Og", "-Os -fno-omit-frame-pointer"])
def test_the_assembly_finds_its_registers_in_a_debug_build(command, core, flags):
    command("generate", integer_layers().saved(command), "-oNet.hpp", "--name=Net", "--target", core, "--extern-c")
    (command.folder / "net.cpp").write_text('#include "Net.hpp"\n')
    compiler = ["arm-none-eabi-g++", "-std=c++20", f"-mcpu={core}", "-mfloat-abi=hard", f"-I{ROOT}/include"]
    result = subprocess.run(
        [*compiler, *flags.split(), "-c", "net.cpp"], cwd=command.folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_int4_weights_take_half_a_byte(command):
    model = Model()
    graph = model.main
    nibbles = np.random.default_rng(0).integers(0, 256, 64 * 256 // 2, np.uint8)
    weights = graph.constant(nibbles, (0.01, 0), "INT4", (64, 256))
    x = graph.input(np.zeros((1, 256), np.int8), (0.1, 3))
    graph.add("FULLY_CONNECTED", [x, weights], [graph.output(np.int8, (1, 64), (0.1, 3))], options("FullyConnected"))
    assert compile_for_m4(command, model.saved(command))[0]["weight_bytes"] < 1.2 * nibbles.size
