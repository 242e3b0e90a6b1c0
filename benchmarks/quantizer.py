"""Quantizes ONNX models with inlay and with ONNX Runtime, on the same samples, and prints their errors on other ones.

A case folder is as for cortex_m.py. An input that looks like a picture gets random crops of scikit-image's photographs,
in the range of the case's own input, and calibration sees other photographs than the test. Any other input gets the
case's own, with noise. An error is the root mean square of the worst output, as a share of the float one's. Needs onnx,
onnxruntime, pillow and scikit-image.
"""

import argparse
import json
import logging
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import skimage
from numpy.typing import NDArray
from onnxruntime import quantization
from PIL import Image

Array = NDArray[Any]
Sample = dict[str, Array]
ROOT = Path(__file__).resolve().parent.parent
CALIBRATION = ["astronaut.png", "coffee.png", "rocket.jpg", "motorcycle_left.png", "ihc.png", "page.png", "grass.png"]
TEST = ["chelsea.png", "camera.png", "retina.jpg", "coins.png", "text.png", "horse.png"]


def random_crop(random: np.random.Generator, photograph: str, like: Array) -> Array:
    _, channels, height, width = like.shape
    picture = Image.open(Path(skimage.data_dir) / photograph).convert("RGB" if channels == 3 else "L")
    size = np.array(picture.size) * random.uniform(0.4, 1)
    corner = (picture.size - size) * random.random(2)
    crop = picture.resize((width, height), box=(*corner, *(corner + size)))
    pixels = np.asarray(crop).reshape(height, width, channels).transpose(2, 0, 1) / 255
    return np.broadcast_to(like.min() + pixels * (like.max() - like.min()), like.shape).astype(like.dtype)


def make_samples(given: Sample, photographs: list[str], count: int) -> list[Sample]:
    random = np.random.default_rng(count)

    def vary(like: Array, index: int) -> Array:
        if like.ndim == 4 and like.shape[1] in (1, 3) and min(like.shape[2:]) >= 28:
            return random_crop(random, photographs[index % len(photographs)], like)
        return (like * random.uniform(0.5, 1.5, like.shape)).astype(like.dtype) if like.dtype.kind == "f" else like

    return [{name: vary(like, index) for name, like in given.items()} for index in range(count)]


def run_peer(model: Path, samples: list[Sample]) -> list[list[Array]]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Otherwise its x86 kernels may saturate sums that are exact elsewhere.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    return [session.run(None, sample) for sample in samples]


def quantize_by_peer(model: Path, samples: list[Sample], folder: Path) -> Path:
    class Reader(quantization.CalibrationDataReader):
        remaining = iter(samples)

        def get_next(self) -> Sample | None:
            return next(self.remaining, None)

    # Its scales by channel need opset 13.
    loaded = onnx.load(model)
    if max(entry.version for entry in loaded.opset_import if not entry.domain) < 13:
        loaded = onnx.version_converter.convert_version(loaded, 13)
    loaded.ir_version = max(loaded.ir_version, 7)
    constants = {constant.name for constant in loaded.graph.initializer}
    for port in [port for port in loaded.graph.input if port.name in constants]:
        loaded.graph.input.remove(port)
    path = folder / "peer.onnx"
    onnx.save(loaded, path)
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    quantization.quantize_static(path, path, Reader(), per_channel=True)
    return path


def save_samples(samples: list[Sample], folder: Path) -> list[dict[str, Path]]:
    """A folder for each input, by position, since a name may not suit a file."""
    paths = []
    for index, sample in enumerate(samples):
        paths.append({name: folder / str(position) / f"{index:04}.npy" for position, name in enumerate(sample)})
        for name, path in paths[-1].items():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, sample[name])
    return paths


def run_inlay(inlay: str, model: Path, files: list[dict[str, Path]]) -> list[list[Array]]:
    results = []
    for sample in files:
        inputs = [f"--input={name}={path}" for name, path in sample.items()]
        report = subprocess.check_output([inlay, "run", model, *inputs, "--output-dir", model.parent, "--json"])
        results.append([np.load(output["file"]) for output in json.loads(report)["outputs"]])
    return results


def error(found: list[list[Array]], exact: list[list[Array]]) -> float:
    def of_output(index: int) -> float:
        a, b = (np.concatenate([run[index].ravel() for run in runs]).astype(np.float64) for runs in (found, exact))
        return float(np.linalg.norm(a - b) / np.linalg.norm(b))

    return max(map(of_output, range(len(exact[0]))))


def measure(inlay: str, case_folder: Path, variants: list[str], folder: Path) -> list[float]:
    """ONNX Runtime's error, and then inlay's for each variant."""
    case = json.loads((case_folder / "case.json").read_text())
    model = case_folder / case["model"]
    given = {item["name"]: np.load(case_folder / item["file"]) for item in case["inputs"]}
    calibration, test = make_samples(given, CALIBRATION, 56), make_samples(given, TEST, 24)
    exact = run_peer(model, test)
    errors = [error(run_peer(quantize_by_peer(model, calibration, folder), test), exact)]
    folders = [
        f"--calibration={name}={path.parent}" for name, path in save_samples(calibration, folder / "c")[0].items()
    ]
    test_files = save_samples(test, folder / "t")
    for flags in variants:
        quantized = folder / "model.inlay"
        subprocess.run(
            [inlay, "quantize", model, "-o", quantized, *folders, *flags.split()], check=True, stdout=subprocess.DEVNULL
        )
        errors.append(error(run_inlay(inlay, quantized, test_files), exact))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--inlay", default=str(ROOT / "build/release/bin/inlay"))
    parser.add_argument("--also", action="append", default=[], metavar="FLAGS", help="a column with these flags")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(4)
    print(
        "|",
        " | ".join(["Model", "ONNX Runtime", "inlay", *options.also]),
        "|\n|---|" + "--:|" * (2 + len(options.also)),
    )
    rows = []
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            try:
                rows.append(measure(options.inlay, case, ["", *options.also], Path(folder)))
            except Exception as failure:
                print(f"| {case.name} | left out: {str(failure)[:200]!r} |", flush=True)
                continue
        print("|", " | ".join([case.name, *(f"{value:.2%}" for value in rows[-1])]), "|", flush=True)
    means = [f"{statistics.geometric_mean(column):.2%}" for column in zip(*rows, strict=True)]
    print("|", " | ".join(["Geometric mean", *means]), "|")


if __name__ == "__main__":
    main()
