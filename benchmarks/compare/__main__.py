"""Times inlay beside whichever of ONNX Runtime, OpenVINO and LiteRT are installed, and checks that they agree.

The runtimes take turns with equal threads, and each keeps its best round's median. A ratio is the fastest peer's time
over inlay's. The exit status is 1 if inlay fails on a model, or its outputs agree with no peer's.
"""

import argparse
import json
import math
import platform
import statistics
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .chart import bar_chart
from .runtimes import PEERS, Array, Job, Peer, call_inlay, load_inlay

ROOT = Path(__file__).resolve().parents[2]
# As fractions of an output's largest value. Runtimes round integers differently, and each layer passes that on.
TOLERANCES = {"float": 1e-3, "quantized": 0.1}


@dataclass
class Row:
    model: str
    kind: str
    # By runtime.
    ms: dict[str, float]
    differences: dict[str, float]
    ratio: float


def seeded_input(port: dict[str, Any], random: np.random.Generator) -> Array:
    """In the ranges that `inlay bench` uses. A dynamic extent is 1."""
    shape = [1 if extent < 0 else extent for extent in port.get("initial_shape", port["shape"])]
    dtype = np.dtype(port["type"])
    if dtype.kind == "f":
        return np.asarray(random.uniform(-1, 1, shape), dtype)
    any_value = "scale" in port or (dtype.itemsize == 1 and dtype.kind != "b")
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if any_value else (0, 1)
    return np.asarray(random.integers(low, high, shape, endpoint=True), dtype)


def difference(ours: list[Array], theirs: list[Array]) -> float:
    if [a.shape for a in ours] != [b.shape for b in theirs]:
        return math.inf
    worst = 0.0
    for a, b in zip(ours, theirs, strict=True):
        got, want = a.astype(float), b.astype(float)
        finite = np.isfinite(want) & np.isfinite(got)
        if not np.array_equal(got[~finite], want[~finite], equal_nan=True):
            return math.inf
        gap = np.abs(got[finite] - want[finite]).max(initial=0)
        worst = max(worst, float(gap / np.abs(want[finite]).max(initial=1e-30)))
    return worst


def measure(model: Path, peers: list[Peer], options: argparse.Namespace) -> Row:
    description = call_inlay(options.inlay, "inspect", model)
    if any(port["shape"] is None for port in description["inputs"]):
        raise RuntimeError("an input has no shape")
    random = np.random.default_rng(0)
    inputs = {port["name"]: seeded_input(port, random) for port in description["inputs"]}
    job = Job(model, inputs, options.threads, options.exact_int8)
    loaded = {"inlay": load_inlay(options.inlay, job)}
    for peer in peers:
        try:
            loaded[peer.name] = peer.load(job)
        except Exception as error:  # Each has error classes of its own.
            print(f"{model}: {peer.name} cannot run it: {error!s:.200}", file=sys.stderr)
    if len(loaded) == 1:
        raise LookupError("no installed runtime can run it")

    runs = min(max(round(1e3 * options.seconds / loaded["inlay"].median_ms(1)), 3), 100_000)
    best = dict.fromkeys(loaded, math.inf)
    names = list(loaded)
    for turn in range(options.rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            # Idle workers spin for a while, and would slow the next runtime.
            time.sleep(0.2 if options.threads > 1 else 0)
            best[name] = min(best[name], loaded[name].median_ms(runs))

    return Row(
        model.resolve().parent.name if model.stem == "model" else model.stem,
        "quantized" if any(layer.startswith("Integer") for layer in description["layer_list"]) else "float",
        best,
        {name: difference(loaded["inlay"].outputs, loaded[name].outputs) for name in names[1:]},
        min(best[name] for name in names[1:]) / best["inlay"],
    )


def disagreeing(row: Row) -> list[str]:
    return [name for name, gap in row.differences.items() if gap > TOLERANCES[row.kind]]


def table_line(row: Row, runtimes: list[str]) -> str:
    times = [f"{row.ms[name]:.4g}" if name in row.ms else "" for name in runtimes]
    verdict = ", ".join(f"{name} differs by {row.differences[name]:.2g}" for name in disagreeing(row))
    return "| " + " | ".join([row.model, *times, f"{row.ratio:.2f}", verdict or "agree"]) + " |"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, help=".onnx and .tflite files, or folders of them; by default a standard set")
    add("--inlay", type=Path, default=ROOT / "build/release/bin/inlay", help="the command line program")
    add("--threads", type=int, default=1)
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=0.3, help="the length of one runtime's turn")
    add("--exact-int8", action="store_true", help="keep ONNX Runtime off the x86 instruction that saturates")
    add("--json", type=Path, help="write the results here")
    add("--svg", type=Path, help="write a chart of the ratios here")
    options = parser.parse_args()
    for path in options.models:
        if not path.exists():
            parser.error(f"there is no {path}")
    if not options.inlay.is_file():
        parser.error(f"there is no {options.inlay}: build the target inlay_cli, or give --inlay")
    if options.threads < 1 or options.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    options.inlay = options.inlay.resolve()
    return options


def find_models(paths: list[Path]) -> list[Path]:
    if not paths:
        try:
            from .models import write_standard_set
        except ModuleNotFoundError as error:
            sys.exit(f"The standard set needs `pip install onnx onnxruntime`: {error}")
        return list(write_standard_set(ROOT / "build/standard-models"))
    suffixes = {peer.suffix for peer in PEERS}
    inside = {path: sorted(file for file in path.rglob("*") if file.suffix in suffixes) for path in paths}
    return [model for path in paths for model in (inside[path] if path.is_dir() else [path])]


def main() -> int:
    options = parse_options()
    models = find_models(options.models)
    peers = [peer for peer in PEERS if peer.version() and any(model.suffix == peer.suffix for model in models)]
    if not peers:
        sys.exit(f"There is no model that an installed runtime reads. See: {', '.join(p.package for p in PEERS)}")
    versions = ", ".join(f"{peer.name} {peer.version()}" for peer in peers)
    setting = f"{platform.machine()}, {options.threads} thread(s); {versions}"
    runtimes = [*(peer.name for peer in peers), "inlay"]
    print(f"{setting}\n\n| Model | {', ms | '.join(runtimes)}, ms | Ratio | Outputs |")
    print(f"|---|{'--:|' * (len(runtimes) + 1)}---|")

    rows, failed = [], False
    for model in models:
        try:
            rows.append(measure(model, [peer for peer in peers if peer.suffix == model.suffix], options))
        except (RuntimeError, LookupError) as error:
            print(f"{model} is left out: {error}", file=sys.stderr)
            failed = failed or isinstance(error, RuntimeError)
            continue
        print(table_line(rows[-1], runtimes), flush=True)
        failed = failed or len(disagreeing(rows[-1])) == len(rows[-1].differences)

    groups = {kind: [row for row in rows if row.kind == kind] for kind in TOLERANCES}
    means = {kind: statistics.geometric_mean(row.ratio for row in group) for kind, group in groups.items() if group}
    for kind, mean in means.items():
        print(f"| **Geometric mean, {kind}** |{' |' * len(runtimes)} **{mean:.2f}** | |")
    if options.json:
        results = [asdict(row) for row in rows]
        for result in results:
            result["differences"] = {name: min(gap, sys.float_info.max) for name, gap in result["differences"].items()}
        options.json.write_text(json.dumps({"setting": setting, "models": results, "means": means}, indent=2) + "\n")
    if options.svg and rows:
        ratios = [(row.model, row.ratio) for group in groups.values() for row in group]
        options.svg.write_text(
            bar_chart(ratios, "The fastest peer's time over inlay's: above 1, inlay is ahead", setting)
        )
    return int(failed or not rows)


if __name__ == "__main__":
    sys.exit(main())
