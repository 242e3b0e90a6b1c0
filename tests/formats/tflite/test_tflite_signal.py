"""The Signal operators against TFLite Micro, to the bit."""

import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import signal_models as make
from tflite_models import Subgraph, options

HERE = Path(__file__).parent
TYPES = [np.int16, np.int32, np.float32]

STATELESS = {
    "window": make.window,
    "window_unshifted": partial(make.window, [37], shift=0),
    "auto_scale": make.auto_scale,
    "energy": make.energy,
    "energy_whole": partial(make.energy, 0, 129),
    "filter_bank": make.filter_bank,
    "square_root": make.square_root,
    "gain_control": make.gain_control,
    "gain_control_shifted": partial(make.gain_control, 19),
    "log_usual": make.log,
    "log_wrapping": partial(make.log, 0, 100_000),
    # Every fraction that the table is read for.
    "log_fine": partial(make.log, 0, 2700, np.arange(2**16, 2**17).reshape(16, -1)),
}
for dtype in TYPES:
    # Between them these have every radix, as the first pass and as a later one.
    for length in (4, 6, 64, 100, 360, 512):
        for name in ("Rfft", "Irfft"):
            STATELESS[f"{name}_{dtype.__name__}_{length}"] = partial(make.fourier, name, dtype, length)
    STATELESS[f"Rfft_{dtype.__name__}_padded"] = partial(make.fourier, "Rfft", dtype, 256, given=201)

STATEFUL = {
    "subtraction": make.subtraction,
    "subtraction_clamping": partial(make.subtraction, clamping=True, smoothing_bits=0),
    **{f"delay_{length}": partial(make.delay, length) for length in (0, 3, 5, 13)},
    **{
        f"framer_{size}_{step}_{prefill}_{shape[-1]}": partial(make.framer, size, step, prefill, shape)
        for size, step, shape in [(4, 4, [4]), (12, 4, [4]), (10, 4, [2, 4]), (6, 3, [12]), (23, 4, [2, 3, 8])]
        for prefill in (False, True)
    },
    **{
        f"stacker_{left}_{right}_{step}": partial(make.stacker, left, right, step)
        for left, right, step in [(0, 0, 1), (2, 0, 1), (0, 2, 1), (1, 1, 3), (3, 2, 2)]
    },
    **{
        f"overlap_add_{dtype.__name__}_{step}": partial(make.overlap_add, dtype, step, shape)
        for step, shape in [(3, [2, 3, 10]), (6, [1, 8]), (4, [2, 4])]
        for dtype in (np.int16, np.float32)
    },
}
CASES = STATELESS | STATEFUL


@pytest.mark.parametrize("name", CASES)
def test_one_run_of_the_file(name, command):
    model = CASES[name]()
    want = model.on_tflite_micro()[0]
    for backend in ([], ["--backend", "ref"]):
        model.expect(command.infer(model.saved(command), *backend, inputs=model.feeds), want)


def test_every_frame_converted_and_generated(command):
    models = {name: case() for name, case in CASES.items()}
    for name, model in models.items():
        command("convert", model.saved(command), "-o", f"{name}.inlay")
        command("generate", f"{name}.inlay", "-o", f"{name}.hpp", "--name", name, "--target", "cortex-m4")
        frames = zip(*model.streams, strict=True)
        (command.folder / f"{name}.in").write_bytes(b"".join(array.tobytes() for frame in frames for array in frame))
    includes = "".join(f'#include "{name}.hpp"\n' for name in [*models, "frames"])
    calls = "".join(f'inlay::test::run_frames<{name}>("{name}");\n' for name in models)
    (command.folder / "main.cpp").write_text(f"{includes}int main() {{\n{calls}}}\n")
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-fsanitize=address,undefined"]
    flags += ["-fno-sanitize-recover=all", f"-I{HERE.parents[2]}/include", f"-I{HERE}"]
    subprocess.run([os.environ.get("CXX", "g++"), *flags, "main.cpp"], cwd=command.folder, check=True)
    subprocess.run(["./a.out"], cwd=command.folder, check=True)

    for name, model in models.items():
        frames = model.on_tflite_micro()
        for tier in ("generated", "loaded"):
            print(name, tier)
            with (command.folder / f"{name}.{tier}").open("rb") as file:
                for want in frames * 2:
                    model.expect([np.fromfile(file, like.dtype, like.size).reshape(like.shape) for like in want], want)
                assert not file.read()


def test_a_bands_zero_padding_may_pass_the_spectrum(command):
    padded = make.filter_bank(bins=(2, 4, 9, 9, 23), padding=3)
    trimmed = make.filter_bank(bins=(2, 4, 9, 9, 23), widths=(4, 4, 0, 12, 6), padding=3)
    padded.expect(command.infer(padded.saved(command), inputs=padded.feeds), trimmed.on_tflite_micro()[0])


def edited(model, **fields):
    vars(model.main.table.operators[0]).update(fields)
    return model


def of_open_length(model):
    model.main.table.tensors[0].shapeSignature = [2, -1]
    return model


def in_a_branch(model):
    """The same operator, as both branches of an IF."""
    outer = Subgraph(model)
    model.table.subgraphs.reverse()
    inputs = [outer.input(np.array([True])), outer.input(model.streams[0][0])]
    outer.add("IF", inputs, [outer.output(np.int16)], options("If", thenSubgraphIndex=1, elseSubgraphIndex=1))
    return model


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (make.window(shift=32), "shift is 32, expected a whole number from 0 to 31"),
        (make.window(shift=1.5), "expected a whole number"),
        (make.window(shift="12"), "lack shift"),
        (make.window(gain=2), "2 options, of which only 1 are known"),
        (make.window(weights=36), "the window has shape [36]"),
        (make.window(dtype=np.int32), "input 0 must have type int16"),
        (edited(make.window(), customOptions=[1, 2, 3]), "damaged"),
        (edited(make.window(), inputs=[0]), "it takes 2 input(s)"),
        (edited(make.window(), inputs=[0, -1]), "input 1 is missing"),
        (make.fourier("Rfft", np.int16, 28), "the length is 28"),
        (make.fourier("Rfft", np.int16, 15), "the length is 15"),
        (make.fourier("Rfft", np.int16, 8, fft_length=0), "the length is 0"),
        (make.fourier("Rfft", np.int16, 8, fft_length=2**17), "from 4 to 65536"),
        (make.fourier("Rfft", np.int16, 8, given=9), "does not suit a transform of length 8"),
        (make.fourier("Irfft", np.int16, 8, given=8), "does not suit a transform of length 8"),
        (make.fourier("Rfft", np.int16, 8, declared=8), "declared as [2, 8], but its options make it [2, 10]"),
        (make.fourier("Rfft", np.int16, 8, T=0), "T is 0"),
        (make.fourier("Rfft", np.int8, 8), "expected int16, int32 or float32"),
        (make.energy(last=130), "lacks the bins [3, 130)"),
        (make.energy(5, 4), "lacks the bins [5, 4)"),
        (make.energy(parts=259), "259 numbers"),
        (make.filter_bank(channels=5), "5 channels need 6 starts"),
        (make.filter_bank(bins=(2, 4, 9, 9, 23)), "band 4 lies outside the 29 bins"),
        (make.filter_bank(bins=(-1, 4, 9, 9, 20)), "band 0 lies outside the 29 bins"),
        (make.filter_bank(starts=(0, 4, 8, 25, 20)), "band 3 lies outside the 29 weights"),
        (make.filter_bank(widths=(4, -4, 0, 12, 9)), "band 1 lies outside"),
        (make.square_root([32]), "cannot shift by 32 bits"),
        (make.square_root([-1]), "cannot shift by -1 bits"),
        (make.subtraction(num_channels=40), "num_channels is 40"),
        (make.subtraction(smoothing=-1), "smoothing is -1"),
        (make.gain_control(gains=124), "the table of gains has shape [124]"),
        (make.log(bits=32), "input_correction_bits is 32"),
        (make.delay(-1), "delay_length is -1"),
        (make.delay(2**31 - 1, (4, 5)), "exceeds the memory limit"),
        (make.delay(1, dtype=np.float32), "expected int16"),
        (make.delay(1, ()), "1 or more axes"),
        (of_open_length(make.delay(1)), "needs a fixed shape"),
        (in_a_branch(make.delay(1)), "inside IF or WHILE"),
        (make.framer(8, 0, True, [4]), "frame_step is 0"),
        (make.framer(2, 4, True, [4]), "frame_step 4 exceeds frame_size 2"),
        (make.framer(8, 4, True, [6]), "not whole steps of 4"),
        (make.framer(8, 4, True, [1] * 7 + [4]), "more than 8 axes"),
        (make.stacker(1, 1, 4), "stacker_step 4 exceeds the 3 frames"),
        (make.stacker(1, 1, 1, channels=2), "num_channels is 2"),
        (make.overlap_add(np.int16, 5, [2, 4]), "frame_step 5 exceeds"),
        (make.overlap_add(np.int32, 2, [2, 4]), "must have type int16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_wrong_is_named(model, cause, command):
    command.refuses("run", model.saved(command), *command.input_flags(model.feeds), words=[cause])
