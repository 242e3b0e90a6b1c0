"""Generated headers on models made here, against ONNX Runtime, LiteRT and NumPy."""

import platform
import shutil

import numpy as np
import pytest
from codegen_models import (
    OnnxModel,
    activation_products,
    delay_line,
    half_layers,
    integer_layers,
    many_layers,
    short_weights,
    window_chain,
)
from generated import COMPILER, FLAGS, ROOT, Program, execute


def add_onnx(program, name, target, model, outputs):
    path = model.save(program.folder / f"{name}.onnx", outputs)
    return program.add(name, target, path, inputs=model.inputs), model.reference(path)


CROSS = {"compiler": "aarch64-linux-gnu-g++", "emulator": ["qemu-aarch64"]}
BUILDS = {
    "host": (["portable", "cortex-m4"], ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"], {}),
    "avx2": (["avx2"], ["-mavx2", "-mfma"], {}),
    "aarch64": (["neon", "neon-dot", "neon-i8mm"], ["-static", "-Wno-psabi"], CROSS),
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
    expected["Products"] = add_onnx(program, "Products", targets[-1], *activation_products())[1]
    expected["Short"] = add_onnx(program, "Short", targets[-1], *short_weights())[1]
    for index, target in enumerate(targets):
        program.add(f"Integers{index}", target, integers.saved(command), inputs=integers.feeds)
        expected[f"Integers{index}"] = integers.reference()
    # A cross compiler finds xsimd among the host's headers.
    program.run(*flags, "-idirafter", "/usr/include", **tools)
    for name, outputs in expected.items():
        program.expect(name, outputs)


@pytest.mark.parametrize(("build", "target"), [("host", "cortex-m55"), ("aarch64", "neon-dot")])
def test_float16_halves_the_memory_and_stays_close(command, build, target):
    _, flags, tools = BUILDS[build]
    if tools and not all(map(shutil.which, [tools["compiler"], *tools["emulator"]])):
        pytest.skip("no cross compiler or emulator")
    program, (model, outputs) = Program(command), half_layers()
    path = model.save(command.folder / "model.onnx", outputs)
    whole = command.json("generate", path, "-owhole.hpp", "--name=M", "--target", target)
    half = program.add("Half", target, path, "--precision", "float16", inputs=model.inputs)
    assert (whole["precision"], half["precision"]) == ("float32", "float16")
    assert half["weight_bytes"] < 0.6 * whole["weight_bytes"]
    assert half["arena_bytes"] < 0.6 * whole["arena_bytes"]
    program.run(*flags, "-idirafter", "/usr/include", **tools)
    program.expect("Half", model.reference(path), tolerance=5e-3)


def test_a_target_without_float16_says_so(command):
    call = ["generate", gather_model(command), "-oout.hpp", "--name=M", "--target=cortex-m4", "--precision=float16"]
    assert "runs in float32" in command(*call).stderr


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
    for words in [*mistakes.values(), "needs an AArch64 compiler"]:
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


@pytest.mark.parametrize(
    ("tools", "targets", "flag"),
    [
        ({"compiler": COMPILER, "emulator": []}, ["portable", "portable"], "-msse3"),
        (CROSS, ["neon", "neon-dot"], "-march=armv8.2-a+dotprod"),
    ],
)
def test_files_with_different_flags_do_not_link(command, tools, targets, flag):
    if not shutil.which(tools["compiler"]) or (flag == "-msse3" and platform.machine() != "x86_64"):
        pytest.skip("no such compiler")
    model = integer_layers().saved(command)
    for name, target in zip("AB", targets, strict=True):
        command("generate", model, "-o", f"{name}.hpp", "--name", name, "--target", target)
        body = f"static {name}::Arena arena; {name} model(arena); (void)model.run(); return model.output<0>()[5];"
        main = "int run_B(); int main() { return run_A() != run_B(); }" if name == "A" else ""
        (command.folder / f"{name}.cpp").write_text(f'#include "{name}.hpp"\nint run_{name}() {{ {body} }}\n{main}\n')
    compiler = [tools["compiler"], *FLAGS, "-Wno-psabi", "-idirafter", "/usr/include"]
    execute(command.folder, *compiler, "-c", "A.cpp", "B.cpp")
    execute(command.folder, *compiler, "-c", "B.cpp", flag, "-o", "flagged.o")
    for order in (1, -1):
        execute(command.folder, tools["compiler"], "-static", *["A.o", "B.o"][::order])
        execute(command.folder, *tools["emulator"], "./a.out")
        mixed = execute(command.folder, tools["compiler"], *["A.o", "flagged.o"][::order], check=False)
        assert mixed.returncode != 0
        assert "inlay_kernels_need_the_same_march_in_every_file" in mixed.stderr
