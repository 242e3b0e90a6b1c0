"""Labels, folders of inputs, the progress bar and the help."""

import os
import pty
import re
import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest
from cli_models import FASHION, WEIGHTS, X, save_dense, save_model, save_passthrough
from onnx import TensorProto, helper
from PIL import Image

SAMPLES = FASHION.parent
LABELS = SAMPLES / "labels.txt"


def rank_three(command, labels: bytes):
    save_passthrough(command, [1, 3])
    (command.folder / "labels").write_bytes(labels)
    return ["run", "model", *command.input_flags({"x": np.array([[2, 1, 3]], np.float32)}), "--labels", "labels"]


def test_the_samples_are_ranked_as_by_onnx_runtime(command):
    report = command.json("run", FASHION, "--input", SAMPLES, "--labels", LABELS, "--top", "3")
    pictures = sorted(SAMPLES.glob("*.png"))
    assert [result["input"] for result in report["results"]] == list(map(str, pictures))
    session, labels = onnxruntime.InferenceSession(FASHION), LABELS.read_text().split()
    for picture, result in zip(pictures, report["results"], strict=True):
        scores = session.run(None, {"image": np.asarray(Image.open(picture), np.float32)[None, None] / 255})[0][0]
        top = result["outputs"][0]["top"]
        assert [best["label"] for best in top] == [labels[index] for index in np.argsort(-scores)[:3]]
        np.testing.assert_allclose([best["score"] for best in top], np.sort(scores)[:-4:-1], atol=1e-5)
    lines = command("run", FASHION, "--input", *pictures, "--labels", LABELS, "--top", "1").stdout.splitlines()
    assert [line.split()[-2] for line in lines] == [picture.stem for picture in pictures]


@pytest.mark.parametrize("text", ["a b\né\nc", "\ufeffa b\r\né\r\nc\r\n\r\n", "a b\ré\rc\r", "\n a b \n\né\t\nc\n \n"])
def test_labels_as_people_save_them(command, text):
    lines = command(*rank_three(command, text.encode())).stdout.splitlines()
    assert [line.split(maxsplit=1) for line in lines] == [["y:"], ["3.0000", "c"], ["2.0000", "a b"], ["1.0000", "é"]]


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (b"a\nb\n", ["2 labels", "3 classes", "background"]),
        (b"a\nb\nc\nd\n", ["4 labels", "3 classes", "remove"]),
        ("a\nb\nc\n".encode("utf-16"), ["UTF-16"]),
        (b"\n", ["no labels"]),
    ],
)
def test_labels_that_do_not_fit_are_refused(command, labels, words):
    command.refuses(*rank_three(command, labels), "--output-dir", "out", words=words)
    assert not (command.folder / "out").exists()


def test_each_row_of_a_batch_is_ranked_even_without_labels(command):
    save_passthrough(command, [2, 3, 1, 1])
    flags = command.input_flags({"x": np.array([[1, 5, 2], [7, np.nan, 9]], np.float32)[..., None, None]})
    top = command.json("run", "model", *flags, "--top", "2")["outputs"][0]["top"]
    assert [(best["row"], best["index"]) for best in top] == [(0, 1), (0, 2), (1, 1), (1, 2)]
    save_passthrough(command, [1, 3, 4, 4])
    command.refuses("run", "model", "--top", "2", words=["[1, 3, 4, 4]", "not a row"])


def test_a_folder_goes_on_past_bad_files(command):
    save_dense(command, batch="n")
    folder = command.folder / "in"
    (folder / "inner").mkdir(parents=True)
    arrays = {"A.npy": X, "a.npy": np.tile(-X, (3, 1)), "c.npy": X.T, "d.npy": X * 2, ".hidden.npy": X}
    for name, array in arrays.items():
        np.save(folder / name, array)
    (folder / "b.png").write_text("<html>")
    (folder / "notes.txt").write_text("notes")
    os.mkfifo(folder / "pipe.npy")

    report = command.json("run", "model", "--input", "in", "--output-dir", "out", status=1)
    assert report["skipped"] == ["in/.hidden.npy", "in/inner", "in/notes.txt", "in/pipe.npy"]
    results = {result["input"].removeprefix("in/"): result for result in report["results"]}
    assert list(results) == ["A.npy", "a.npy", "b.png", "c.npy", "d.npy"]
    assert "in/b.png" in results["b.png"]["error"] and "[4, 1]" in results["c.npy"]["error"]
    files = {name: result["outputs"][0]["file"] for name, result in results.items() if "error" not in result}
    assert len({file.lower() for file in files.values()}) == 3
    for name, file in files.items():
        np.testing.assert_array_equal(np.load(command.folder / file), abs(arrays[name] @ WEIGHTS))
    command.refuses("run", "model", "--input", "in", words=["notes.txt", "in/b.png", "in/c.npy", "2 of 5 files"])
    command.refuses("run", "model", "--input", "in/inner", words=["in/inner", "holds no"])


def test_a_name_may_be_left_out_only_for_the_last_input(command):
    ports = [(name, TensorProto.FLOAT, [1, 4]) for name in "ab"]
    save_model(command, [helper.make_node("Sub", ["a", "b"], ["y"])], ports, ["y"])
    np.save(command.folder / "k=1.npy", X * 3)
    np.testing.assert_array_equal(command.infer("model", "--input", "k=1.npy", inputs={"b": X})[0], X * 2)
    command.refuses("run", "model", "--input", "k=1.npy", words=["NAME=FILE", "'a', 'b'"], status=2)


def test_long_work_shows_a_bar_on_a_terminal_only(command):
    shown, runs = b"", 500
    while not shown:
        runs *= 2
        assert runs < 1e6
        terminal, device = pty.openpty()
        words = [command.program, "bench", FASHION, "--runs", str(runs)]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=device):
            os.close(device)
            try:
                while more := os.read(terminal, 4096):
                    shown += more
            except OSError:
                pass
        os.close(terminal)
    *_, bar, blank, rest = shown.decode().split("\r")
    assert bar.startswith("timing [") and f"/{runs + 3}" in bar and (blank, rest) == (" " * len(bar), "")
    assert command("bench", FASHION, "--runs", runs * 2).stderr == ""


def test_every_command_has_examples_that_work(command):
    shutil.copy(FASHION, command.folder)
    shutil.copy(LABELS, command.folder)
    (command.folder / "photos").mkdir()
    for name in ("photo.jpg", "photos/1.jpg"):
        Image.open(SAMPLES / "coat.png").resize((64, 48)).save(command.folder / name)
    np.save(command.folder / "input.npy", np.zeros((1, 1, 28, 28), np.float32))
    overview = command("--help").stdout
    assert command(status=2).stderr == command("help").stdout == overview
    assert command("help", "run").stdout == command("run", "--help").stdout
    names = [line.split()[0] for line in overview.split("Commands:\n")[1].split("\n\n")[0].splitlines()]
    assert {"run", "compare"} < set(names)
    environment = os.environ | {"PATH": f"{command.program.parent}:{os.environ['PATH']}"}
    for page in [overview, *(command(name, "--help").stdout for name in names)]:
        examples = page.split("Examples:\n")[1].split("\n\n")[0].splitlines()
        assert examples
        for line in examples:
            if "prototxt" not in line and "devices" not in line:
                subprocess.run(["bash", "-o", "pipefail", "-c", line], cwd=command.folder, env=environment, check=True)
    assert re.fullmatch(r"inlay \d+\.\d+\.\d+\n", command("--version").stdout)
    command.refuses("model.onnx", words=["'model.onnx' is not a command", "inspect"], status=2)
