"""Runs case folders as generated firmware on an emulated Cortex-M4 and Cortex-M55, and prints a table.

A case folder has a case.json, which names the model, the .npy files of its inputs and expected outputs, and tolerances.
It fails if an integer output differs in any bit, or a float one by more than the tolerances; with --precision float16,
by more than 2% of the largest. Instructions are counted by qemu: they are not cycles.
Needs numpy, and the packages that examples/firmware/run.sh installs.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
CORES = ["cortex-m4", "cortex-m55"]
SMALL_CORES = ["cortex-m0plus", "cortex-m3"]
COLUMNS = ["case", "core", "outputs", "arena", "stack", "code", "weights", "instructions", "per MAC"]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{command[0]} failed with status {done.returncode}")
    return done.stdout


def judge(lines: list[str], expected: list[NDArray[np.generic]], rtol: float, atol: float, of_largest: float) -> str:
    verdict = "identical"
    for line, want in zip(lines, expected, strict=True):
        got = bytes(map(int, line.split()))
        if got != want.tobytes():
            comparable = want.dtype.kind == "f" and len(got) == want.nbytes
            slack = max(atol, of_largest * float(np.nanmax(np.abs(want.astype(np.float64)))))
            if not comparable or not np.allclose(np.frombuffer(got, want.dtype), want.ravel(), rtol, slack, True):
                return "WRONG"
            verdict = "close"
    return verdict


def measure(inlay: str, folder: Path, cores: list[str], precision: str) -> list[list[object]]:
    case = json.loads((folder / "case.json").read_text())
    inputs = {item["name"]: np.load(folder / item["file"]) for item in case["inputs"]}
    expected = [np.load(folder / item["file"]) for item in case["outputs"]]
    model = [folder / case["model"], *(["--weights", folder / case["weights"]] if "weights" in case else [])]
    model += [f"--shape={name}={'x'.join(map(str, value.shape))}" for name, value in inputs.items() if value.shape]
    model += [f"--output={item['name']}" for item in case["outputs"]]
    facts = json.loads(output_of(inlay, "inspect", *model, "--json"))

    out = ROOT / "build" / "firmware" / folder.resolve().name
    out.mkdir(parents=True, exist_ok=True)
    input_bytes = (out / "inputs.bin").write_bytes(b"".join(inputs[i["name"]].tobytes() for i in facts["inputs"]))

    rows: list[list[object]] = []
    for core in cores:
        flags = ["--name", "Model", "--target", "cortex-m4" if core in SMALL_CORES else core, "--precision", precision]
        output_of(inlay, "generate", *model, "-o", out / "Model.hpp", *flags)
        program = out / f"{core}.elf"
        sources: list[str | Path] = [
            ROOT / "benchmarks/firmware/case.cpp",
            f"-I{ROOT}/include",
            f"-I{out}",
            f"-Wa,-I{out}",
        ]
        usage, *outputs = output_of(ROOT / "examples/firmware/board/board.sh", core, program, *sources).splitlines()
        arena, weights, stack, instructions = map(int, usage.split())
        text, data = map(int, output_of("arm-none-eabi-size", program).splitlines()[1].split()[:2])
        code = text + data - weights - input_bytes
        verdict = judge(outputs, expected, case["rtol"], case["atol"], 0.02 if precision == "float16" else 0)
        per_mac = f"{instructions / facts['macs']:.3f}" if facts["macs"] else "-"
        rows.append([out.name, core, verdict, arena, stack, code, weights, instructions, per_mac])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--inlay", default=str(ROOT / "build/release/bin/inlay"))
    parser.add_argument("--core", choices=SMALL_CORES + CORES, action="append")
    parser.add_argument("--precision", choices=["float32", "float16"], default="float32")
    options = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n|" + "---|" * len(COLUMNS))
    wrong = False
    for folder in options.cases:
        for row in measure(options.inlay, folder, options.core or CORES, options.precision):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            wrong |= "WRONG" in row
    sys.exit(wrong)


if __name__ == "__main__":
    main()
