"""The promise that programs and scripts keep working: the guards cover every public name, and every flag is there."""

import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
GUARDS = [*HERE.glob("*.[ch]pp"), ROOT / "tests/backends/opencl/promised_test.cpp"]

NOT_A_PROMISED_NAME = re.compile(r"\b(template|operator|friend|requires|enum_names|alignas|detail|ResultBase)\b")
GENERATED_MAIN = """
#include "Relu.hpp"
#include "generated.hpp"
static_assert(Relu_input_count == 1 && Relu_output_count == 1);
static_assert(Relu_scratch_bytes == int{Relu_arena_bytes} && Relu_state_bytes == 0);
int main() {
  alignas(Relu_arena_alignment) static char arena[Relu_arena_bytes];
  size_t bytes = 0;
  Relu_reset(arena);
  Relu_reset_state(arena + Relu_scratch_bytes);
  if (Relu_run_with_state(arena, arena + Relu_scratch_bytes)) return 2;
  *static_cast<float*>(Relu_input(arena, 0, &bytes)) = 3;
  const bool from_c = !Relu_run(arena) && bytes == 8 && *static_cast<const float*>(Relu_output(arena, 0, NULL)) == 3;
  const std::type_identity<Relu> type;
  return from_c && keeps_its_promises(type) && keeps_later_promises(type) ? 0 : 1;
}
"""


def public_declarations(header):
    """The lines that open a declaration outside detail: at namespace scope, or among a type's public members."""
    namespaces = []
    visible = False
    for line in re.sub(r"//(?! namespace).*", "", header.read_text()).splitlines():
        if opened := re.match(r"namespace ([\w:]+) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif namespaces == ["inlay"]:
            if re.match(r"[a-zA-Z\[]", line):
                visible = line.startswith("struct") and not line.startswith("struct Kernel<")
                yield line
            elif re.match(r" \w+:$", line):
                visible = line == " public:"
            elif line.startswith("}"):
                visible = False
            elif visible and re.match(r"  [a-zA-Z\[]", line):
                yield line


def public_names(header):
    for line in public_declarations(header):
        head = re.split(r"[({=;]| : ", re.sub(r"\[\[.*?\]\]|<.*>|\(\*", " ", line))[0]
        if not NOT_A_PROMISED_NAME.search(line.split("{")[0]):
            yield from re.findall(r"\w+", head)[-1:]


def test_the_guards_use_every_public_name():
    used = set(re.findall(r"\w+", "".join(re.sub(r"//.*", "", guard.read_text()) for guard in GUARDS)))
    headers = [header for header in (ROOT / "include").rglob("*.hpp") if "compat" not in header.parts]
    names = {(header.name, name) for header in headers for name in public_names(header)}
    assert len(names) > 500
    assert sorted((header, name) for header, name in names if name not in used) == []


def test_every_released_flag_is_still_taken(command):
    for line in (HERE / "flags.txt").read_text().splitlines():
        name, *flags = line.split()
        assert set(flags) <= set(re.findall(r"-[-\w]+", command(name, "--help").stdout)), name


def test_a_generated_model_keeps_its_interface(command):
    net = 'input: "x" input_shape { dim: 1 dim: 2 } layer { type: "ReLU" bottom: "x" top: "y" }'
    (command.folder / "net.prototxt").write_text(net)
    (command.folder / "main.cpp").write_text(GENERATED_MAIN)
    command("generate", "net.prototxt", "-o", "Relu.hpp", "--name", "Relu", "--target", "cortex-m4", "--extern-c")
    compiler = [os.environ.get("CXX", "g++"), "-std=c++20", "-Wall", "-Wextra", "-Werror"]
    subprocess.run([*compiler, f"-I{ROOT}/include", f"-I{HERE}", "main.cpp"], cwd=command.folder, check=True)
    assert subprocess.run([command.folder / "a.out"]).returncode == 0
