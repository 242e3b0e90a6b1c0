"""The `command` fixture: the inlay program that $INLAY names, run in a scratch folder."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

# Before any test imports ONNX Runtime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

DEFAULT_PROGRAM = Path(__file__).parent.parent / "build/release/bin/inlay"


class Command:
    def __init__(self, folder: Path):
        self.folder = folder
        self.program = Path(os.environ.get("INLAY", DEFAULT_PROGRAM)).absolute()

    def __call__(self, *arguments, status=0) -> subprocess.CompletedProcess:
        words = [self.program, *map(str, arguments)]
        result = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, errors="replace", timeout=120)
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def input_flags(self, inputs: dict) -> list[str]:
        for index, array in enumerate(inputs.values()):
            np.save(self.folder / f"input_{index}.npy", array)
        return [f"--input={name}=input_{index}.npy" for index, name in enumerate(inputs)]

    def infer(self, *arguments, inputs: dict) -> list[np.ndarray]:
        report = self.json("run", *arguments, *self.input_flags(inputs), "--output-dir", "out")
        return [np.load(self.folder / output["file"]) for output in report["outputs"]]

    def refuses(self, *arguments, words: list[str], status=1) -> None:
        message = self(*arguments, status=status).stderr
        assert all(word in message for word in words), message


@pytest.fixture
def command(tmp_path) -> Command:
    return Command(tmp_path)
