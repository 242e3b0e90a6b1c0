"""The keyword example on the emulated Cortex-M4, against TFLite Micro. With -s, it prints each model's costs."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tflite_micro import runtime

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
EXAMPLE = ROOT / "examples/firmware/keywords"
FRONT_END = EXAMPLE / "front_end.tflite"
WINDOW = 39
HEAP_AND_DOUBLES = {"malloc", "_malloc_r", "__aeabi_dadd", "__aeabi_dmul"}

sys.path.append(str(EXAMPLE))
pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["arm-none-eabi-g++", "qemu-system-arm", "espeak-ng", "sox"])), reason="no tools"
)


@pytest.fixture
def features(command) -> np.ndarray:
    """TFLite Micro's, for sound.raw: the example's speech, and then seeded noise that grows until it clips."""
    sound = command.folder / "sound.raw"
    subprocess.run([EXAMPLE / "sound.sh", sound], check=True)
    noise = np.random.default_rng(0).normal(0, 1, 16000) * np.geomspace(1, 10**5, 16000)
    samples = np.concatenate([np.fromfile(sound, np.int16), noise.clip(-32768, 32767).astype(np.int16)])
    samples.tofile(sound)
    interpreter = runtime.Interpreter.from_file(FRONT_END, arena_size=1 << 16)
    rows = []
    for end in range(320, len(samples) + 1, 320):
        interpreter.set_input(samples[end - 320 : end], 0)
        interpreter.invoke()
        rows.append(interpreter.get_output(0).copy())
    return np.array(rows)


def on_the_board(command, *model, most_code) -> np.ndarray:
    def output_of(*words):
        return subprocess.check_output(words, cwd=command.folder, text=True)

    sizes = command.json("generate", *model, "-o", "Model.hpp", "--name", "Model", "--target", "cortex-m4")
    board = [ROOT / "examples/firmware/board/board.sh", "cortex-m4", "model.elf"]
    *lines, instructions = output_of(*board, HERE / "frames_on_board.cpp", f"-I{ROOT}/include", "-I.").splitlines()

    assert not HEAP_AND_DOUBLES & set(output_of("arm-none-eabi-nm", "model.elf").split())
    image = int(output_of("arm-none-eabi-size", "model.elf").splitlines()[1].split()[0])
    code = image - sizes["weight_bytes"] - (command.folder / "sound.raw").stat().st_size
    print(f"arena {sizes['arena_bytes']}, code {code}, weights {sizes['weight_bytes']}, instructions {instructions}")
    assert code < most_code
    return np.array([line.split() for line in lines], int) - 128


def test_the_front_end_is_what_its_script_writes():
    from front_end import front_end

    assert front_end() == FRONT_END.read_bytes()


def test_the_features_are_tflite_micros(command, features):
    assert len(np.unique(features)) > 100
    found = on_the_board(command, FRONT_END, most_code=10_000)
    np.testing.assert_array_equal(found, features)


def test_the_joined_scores_are_the_spotters_on_those_features(command, features):
    spotter = EXAMPLE / "spotter.inlay"
    joined = [FRONT_END, "--then", spotter, "--stream", "features=1"]
    scores = on_the_board(command, *joined, most_code=18_000)

    (command.folder / "windows").mkdir()
    for end in range(WINDOW, len(features) + 1):
        np.save(command.folder / f"windows/{end:04}.npy", features[None, end - WINDOW : end])
    results = command.json("run", spotter, "--input", "windows", "--output-dir", "out")["results"]
    expected = np.array([np.load(command.folder / result["outputs"][0]["file"]).ravel() for result in results])
    assert set(expected.argmax(1)) == set(range(5))
    np.testing.assert_array_equal(scores[WINDOW - 1 :], expected)
