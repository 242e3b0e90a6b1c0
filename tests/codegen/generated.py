"""Generates headers, builds them all into one program, and runs it."""

import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent.parent
COMPILER = os.environ.get("CXX", "g++")
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-fno-exceptions", "-fno-rtti", f"-I{ROOT}/include", "-I."]


def execute(folder, *words, check=True) -> subprocess.CompletedProcess:
    result = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True, errors="replace")
    assert not check or result.returncode == 0, result.stderr[:4000]
    return result


class Program:
    def __init__(self, command):
        self.command = command
        self.folder = command.folder
        self.calls = {}

    def add(self, name, target, *arguments, inputs: dict, script="r") -> dict:
        """`inputs` are in the model's order. Returns what `inlay generate` reports."""
        for index, array in enumerate(inputs.values()):
            array.tofile(self.folder / f"{name}.in{index}")
        self.calls[name] = f'inlay::test::run_model<{name}>("{name}", "{script}")'
        return self.command.json("generate", *arguments, "-o", f"{name}.hpp", "--name", name, "--target", target)

    def run(self, *flags, compiler=COMPILER, emulator=()) -> None:
        includes = "".join(f'#include "{name}.hpp"\n' for name in self.calls)
        main = f"int main() {{ return {' && '.join(self.calls.values())} ? 0 : 1; }}\n"
        (self.folder / "main.cpp").write_text(f'{includes}#include "runner.hpp"\n{main}')
        execute(self.folder, compiler, *FLAGS, f"-I{Path(__file__).parent}", *flags, "main.cpp", "-o", "main")
        execute(self.folder, *emulator, "./main")

    def output(self, name, index, like: np.ndarray, run=0) -> np.ndarray:
        return np.fromfile(self.folder / f"{name}.{run}.out{index}", like.dtype).reshape(like.shape)

    def expect(self, name, outputs: list[np.ndarray], run=0, tolerance=1e-5) -> None:
        """Integers must be equal. Floats may differ by `tolerance` of the largest, as compilers fuse differently."""
        for index, want in enumerate(outputs):
            slack = tolerance * float(np.abs(want).max(initial=1)) if want.dtype.kind == "f" else 0
            got = self.output(name, index, want, run)
            np.testing.assert_allclose(got, want, rtol=0, atol=slack, err_msg=f"{name}, output {index}")
