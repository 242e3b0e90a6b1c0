"""Generated headers on models made here, against ONNX Runtime, LiteRT and NumPy."""

import shutil
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from generated import COMPILER, FLAGS, ROOT, Program, execute
from onnx import helper, numpy_helper

sys.path.append(str(ROOT / "tests/formats/tflite"))
from tflite_models import Model, Subgraph, options

AWKWARD = 'a "b" */ ??/ ../ \\\n#error é\\'


class OnnxModel:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], {}

    def real(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def input(self, array, name=None):
        name = name or f"x{len(self.inputs)}"
        self.inputs[name] = array
        return name

    def add(self, op, *inputs, output=None, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = output or f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], name=output, **attributes))
        return output

    def save(self, path, outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        ports = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, ports, self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
        return path

    def reference(self, path):
        return onnxruntime.InferenceSession(path).run(None, self.inputs)


def window_chain(seed):
    """Narrow, wide, narrow again, with random windows: what strips are for."""
    model = OnnxModel(seed)

    def pick(low, high, count=2):
        return model.random.integers(low, high + 1, count).tolist()

    def convolve(x, outputs, channels, **attributes):
        same = {"auto_pad": ["SAME_UPPER", "SAME_LOWER"][seed % 2]}
        window = same if seed % 3 == 0 else {"pads": pick(0, 2, 4), "dilations": pick(1, 2)}
        weights = model.real(outputs, channels, *pick(1, 3))
        return model.add("Conv", x, weights, model.real(outputs), strides=pick(1, 2), **window, **attributes)

    x = model.add("Transpose", model.input(model.real(1, 150 + seed, 23, 2)), perm=[0, 3, 1, 2])
    x = convolve(model.add("Tanh", convolve(x, 48, 2)), 48, 1, group=48)
    pool = {"count_include_pad": seed % 4 // 2} if seed % 2 else {}
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": pick(0, 1, 4), "ceil_mode": int(seed % 5 < 2)}
    x = model.add("AveragePool" if seed % 2 else "MaxPool", x, **window, **pool)
    return model, [model.add("Transpose", model.add("Conv", x, model.real(2, 48, 1, 1)), perm=[0, 2, 3, 1])]


def many_layers():
    """Layers with tables and unusual parameters, and outputs that are an input, a constant and each other."""
    model = OnnxModel()
    x = model.input(model.real(1, 3, 6, 5), AWKWARD)
    picks = model.input(np.array([2, -1, 0]))
    residual = model.add("Add", model.add("Conv", x, model.real(3, 3, 3, 3), pads=[1] * 4), x)
    joined = model.add("Concat", residual, model.add("Mul", x, model.real(3, 1, 1)), axis=1)
    resized = model.add("Resize", joined, "", np.float32([1, 1, 1.5, 2]), mode="linear")
    padded = model.add("Pad", model.add("Gather", resized, picks, axis=2), np.int64([0, 0, 1, 0, 0, 0, 0, 2]))
    softmax = model.add("Softmax", model.add("MatMul", padded, model.real(12, 7)), output=AWKWARD + "y")
    return model, [
        softmax,
        model.add("Flatten", softmax),
        model.add("ArgMax", model.add("ReduceMean", resized, axes=[3]), axis=2),
        model.add("Identity", picks),
        model.add("Shape", resized),
        model.add("Less", x, np.float32(0)),
    ]


def integer_layers():
    model, random = Model(), np.random.default_rng(1)
    graph = model.main

    def convolve(name, x, shape, output, **fields):
        table = options("Conv2D" if name == "CONV_2D" else "DepthwiseConv2D", strideW=1, strideH=1, **fields)
        # As in trained models, few weights are large, so AVX2 multiplies bytes and corrects for those.
        weights = graph.constant(random.normal(0, 45, shape).clip(-127, 127).astype(np.int8), (0.002, 0))
        bias = graph.constant(random.integers(-999, 999, output[-1], np.int32), (0.0002, 0))
        return graph.add(name, [x, weights, bias], [graph.tensor(np.int8, output, (0.1, 3))], table)

    x = graph.input(random.integers(-128, 128, (1, 64, 7, 4), np.int8), (0.1, -5))
    y = convolve("CONV_2D", x, (40, 3, 3, 4), (1, 64, 7, 40))
    y = convolve("DEPTHWISE_CONV_2D", y, (1, 3, 3, 40), (1, 64, 7, 40), depthMultiplier=1)
    y = convolve("CONV_2D", y, (4, 1, 1, 40), (1, 64, 7, 4))
    graph.add("ADD", [x, y], [graph.output(np.int8, (1, 64, 7, 4), (0.2, 1))], options("Add"))
    return model


def delay_line():
    """Outputs the input of two runs ago, so one state's next value is another's old one."""
    model = Model()
    main, setup = model.main, Subgraph(model)

    def handle(graph, name):
        return graph.add("VAR_HANDLE", [], [graph.tensor("RESOURCE")], options("VarHandle", sharedName=name))

    for name, value in [("near", 2), ("far", 1)]:
        setup.add("ASSIGN_VARIABLE", [handle(setup, name), setup.constant(np.full(3, value, np.float32))], [])
    main.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    near, far = handle(main, "near"), handle(main, "far")
    main.add("READ_VARIABLE", [far], [main.output(np.float32, [3])])
    old = main.add("READ_VARIABLE", [near], [main.tensor(np.float32, [3])])
    total = main.add("ADD", [old, main.input(np.float32([10, 20, 30]))], [main.tensor(np.float32, [3])])
    main.add("ASSIGN_VARIABLE", [near, total], [])
    main.add("ASSIGN_VARIABLE", [far, old], [])
    return model


def add_onnx(program, name, target, model, outputs):
    path = model.save(program.folder / f"{name}.onnx", outputs)
    return program.add(name, target, path, inputs=model.inputs), model.reference(path)


CROSS = {"compiler": "aarch64-linux-gnu-g++", "emulator": ["qemu-aarch64"]}
BUILDS = {
    "host": (["portable", "cortex-m4"], ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"], {}),
    "avx2": (["avx2"], ["-mavx2", "-mfma"], {}),
    "aarch64": (["neon", "neon-dot"], ["-static", "-Wno-psabi", "-march=armv8.2-a+dotprod"], CROSS),
    "32-bit": (
        ["portable"],
        ["-static", "-Wno-psabi"],
        {"compiler": "arm-linux-gnueabihf-g++", "emulator": ["qemu-arm"]},
    ),
}


@pytest.mark.parametrize("build", BUILDS)
def test_every_target_gives_the_reference_results(command, build):
    targets, flags, tools = BUILDS[build]
    if tools and not all(map(shutil.which, [tools["compiler"], *tools["emulator"]])):
        pytest.skip("no cross compiler or emulator")
    if build == "avx2" and "avx2" not in command("run", "--help").stdout:
        pytest.skip("this build has no avx2 backend")
    program, integers = Program(command), integer_layers()
    expected = {"Floats": add_onnx(program, "Floats", targets[0], *many_layers())[1]}
    for index, target in enumerate(targets):
        program.add(f"Integers{index}", target, integers.saved(command), inputs=integers.feeds)
        expected[f"Integers{index}"] = integers.reference()
    # A cross compiler finds xsimd among the host's headers.
    program.run(*flags, "-idirafter", "/usr/include", **tools)
    for name, outputs in expected.items():
        program.expect(name, outputs)


def test_strips_save_memory_and_state_persists(command):
    program, expected = Program(command), {}
    for seed in range(12):
        name = f"Chain{seed}"
        report, expected[name] = add_onnx(program, name, "portable", *window_chain(seed))
        whole = command.json("generate", f"{name}.onnx", "-owhole.hpp", "--name=M", "--target=portable", "--no-strips")
        assert report["arena_bytes"] < 0.75 * whole["arena_bytes"]
    delay = delay_line()
    program.add("Delay", "portable", delay.saved(command), inputs=delay.feeds, script="rrrr-rr")
    program.run()
    for name, outputs in expected.items():
        program.expect(name, outputs, tolerance=1e-4)
    for run, want in enumerate([[1] * 3, [2] * 3, [12, 22, 32], [22, 42, 62], [1] * 3, [2] * 3]):
        program.expect("Delay", [np.float32(want)], run)


def gather_model(command):
    model = OnnxModel()
    output = model.add("Gather", model.input(model.real(2, 3), "rows"), model.input(np.int32([1])), output="row")
    return model.save(command.folder / "model.onnx", [output])


def test_mistakes_are_worded_compile_errors(command):
    for name, target in [("Model", "cortex-m4"), ("Foreign", "neon-dot")]:
        command("generate", gather_model(command), "-o", f"{name}.hpp", "--name", name, "--target", target)
    mistakes = {
        "model.input<0>().assign(std::array<float, 5>{});": "does not have as many elements",
        'model.input<"rows">().assign(std::array<int, 6>{});': "wrong type",
        "inlay::StaticTensor<float, 3, 2> turned = model.input<0>();": "different extents",
        "model.output<0>().assign(std::array<float, 3>{});": "read-only",
        "(void)model.input<2>();": "no such input",
        '(void)model.output<"rows">();': "no such output",
    }
    source = f'#include "Model.hpp"\n#include "Foreign.hpp"\nvoid use(Model& model) {{ {" ".join(mistakes)} }}\n'
    (command.folder / "wrong.cpp").write_text(source)
    messages = execute(command.folder, COMPILER, *FLAGS, "-fsyntax-only", "wrong.cpp", check=False).stderr
    errors = "\n".join(line for line in messages.splitlines() if "static assertion failed" in line)
    for words in [*mistakes.values(), "needs an AArch64 compiler with +dotprod"]:
        assert words in errors, messages


def test_cmake_generates_a_header_that_c_can_use(command):
    gather_model(command)
    (command.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(app C CXX)
        include("{ROOT}/cmake/generate.cmake")
        add_executable(app main.c model.cpp)
        inlay_generate(app MODEL model.onnx NAME pick TARGET cortex-m4 EXTERN_C)
    """)
    (command.folder / "model.cpp").write_text('#include "pick.hpp"\n')
    (command.folder / "main.c").write_text("""
        #include <stdio.h>
        #include "pick.hpp"
        static _Alignas(pick_arena_alignment) char arena[pick_arena_bytes];
        int main(void) {
          size_t bytes = 0;
          pick_reset(arena);
          for (int row = 1; row < 3; ++row) {
            float* rows = pick_input(arena, 0, &bytes);
            for (size_t i = 0; i < bytes / sizeof(float); ++i) rows[i] = i;
            *(int*)pick_input(arena, 1, NULL) = row;
            const char* fault = pick_run(arena);
            fault ? puts("fault") : printf("%g\\n", ((const float*)pick_output(arena, 0, NULL))[2]);
          }
          return pick_input(arena, pick_input_count, &bytes) != NULL || bytes != 0;
        }
    """)
    execute(command.folder, "cmake", "-B", "build", "-G", "Ninja", f"-DINLAY_PROGRAM={command.program}")
    execute(command.folder, "cmake", "--build", "build")
    assert execute(command.folder, "build/app").stdout.split() == ["5", "fault"]


def test_a_model_that_allocates_is_refused_and_the_old_file_stays(command):
    model = OnnxModel()
    model.save(command.folder / "model.onnx", [model.add("NonZero", model.input(model.real(4)), output="finder")])
    (command.folder / "out.hpp").write_text("old")
    call = ["generate", "model.onnx", "-o", "out.hpp", "--name", "Model", "--target", "portable"]
    command.refuses(*call, words=["'finder'", "needs allocation"])
    assert (command.folder / "out.hpp").read_text() == "old"


@pytest.mark.parametrize(
    ("file", "name", "target", "words"),
    [
        ("out.hpp", "my-model", "neon", "a letter followed by"),
        ("out.hpp", "class", "neon", "meaning in C++"),
        ("out.hpp", "Model", "z80", "cortex-m55"),
        ("model.onnx", "Model", "neon", "replace the model"),
    ],
)
def test_wrong_calls(command, file, name, target, words):
    call = ["generate", gather_model(command), "-o", file, "--name", name, "--target", target]
    command.refuses(*call, words=[words], status=2)


@pytest.mark.parametrize("target", ["cortex-m55", "neon-dot", "portable"])
def test_the_same_model_gives_the_same_header(command, target):
    model = integer_layers().saved(command)
    for file in ["a.hpp", "b.hpp"]:
        command("generate", model, "-o", file, "--name", "Model", "--target", target)
    assert (command.folder / "a.hpp").read_bytes() == (command.folder / "b.hpp").read_bytes()
