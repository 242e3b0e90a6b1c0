"""Trains the keyword spotter on synthetic speech, quantizes it, and writes spotter.inlay.

Needs torch, onnx, ai-edge-litert, tflite-micro, and Debian's espeak-ng and sox. It takes about two minutes on one core.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from front_end import CHANNELS, FEATURE_SCALE
from speech import KEYWORDS, Word, record
from torch import nn

TRAINING_VOICES = ["m1", "m2", "m4", "m5", "m6", "m7", "f1", "f2", "f3", "f5"]
HELD_OUT_VOICES = ["m3", "f4"]
DILATIONS = [1, 2, 4, 8, 4]
WINDOW = 1 + 2 * sum(DILATIONS)
WIDTH = 32
# A window has a word's label if it ends this many frames after the word.
HEARD = range(1, 9)
IGNORED = -100
EPOCHS = 60
BATCH = 8


class Spotter(nn.Module):
    """No layer pads, so each row of its output depends on one whole window, and a long recording trains them all."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for index, dilation in enumerate(DILATIONS):
            convolution = nn.Conv1d(WIDTH if index else CHANNELS, WIDTH, 3, dilation=dilation, bias=False)
            self.layers.extend([convolution, nn.BatchNorm1d(WIDTH), nn.ReLU()])
        self.layers.append(nn.Conv1d(WIDTH, len(KEYWORDS) + 1, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(features.transpose(1, 2)).transpose(1, 2)


def labels_of(frames: int, words: list[Word]) -> torch.Tensor:
    """For each window. Those that hold most of a keyword, but are early or late, may say either."""
    labels = torch.zeros(frames, dtype=torch.long)
    for word in (word for word in words if word.label):
        labels[(word.start + 2 * word.end) // 3 : word.end + HEARD.stop + 6] = IGNORED
        labels[word.end + HEARD.start : word.end + HEARD.stop] = word.label
    return labels[WINDOW - 1 :]


def train(features: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    model = Spotter()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    steps = len(labels) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=5e-3, total_steps=EPOCHS * steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels))[: steps * BATCH].reshape(steps, BATCH):
            optimizer.zero_grad()
            scores = model(features[batch]).flatten(0, 1)
            torch.autograd.backward(nn.functional.cross_entropy(scores, labels[batch].flatten(), ignore_index=IGNORED))
            optimizer.step()
            schedule.step()
    return nn.Sequential(model, nn.Softmax(2)).eval()


def window_after(features: torch.Tensor, word: Word) -> torch.Tensor:
    last = word.end + HEARD[len(HEARD) // 2]
    return features[None, last + 1 - WINDOW : last + 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inlay", default="inlay")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "spotter.inlay")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)

    def recordings(voices: list[str], count: int) -> list[tuple[torch.Tensor, list[Word]]]:
        return [(torch.from_numpy(x), words) for x, words in (record(voices, random) for _ in range(count))]

    training = recordings(TRAINING_VOICES, 240)
    model = train(
        torch.stack([x for x, _ in training]), torch.stack([labels_of(len(x), words) for x, words in training])
    )
    tests = [(window_after(x, word), word.label) for x, words in recordings(HELD_OUT_VOICES, 50) for word in words]
    right = sum(int(model(window).argmax()) == label for window, label in tests)
    print(f"{right} of {len(tests)} words in held-out voices are classified correctly, in float")

    with tempfile.TemporaryDirectory() as folder:
        file, calibration = f"{folder}/spotter.onnx", Path(folder, "calibration")
        calibration.mkdir()
        for index, window in enumerate(window_after(x, word) for x, words in training[:40] for word in words):
            np.save(calibration / f"{index}.npy", window.numpy())
        # With the front end's largest feature among the samples, the two models share a scale.
        loudest = window.numpy().copy()
        loudest.flat[loudest.argmax()] = 255 * FEATURE_SCALE
        np.save(calibration / "loudest.npy", loudest)
        torch.onnx.export(model, (tests[0][0],), file, input_names=["features"], output_names=["scores"], dynamo=False)
        flags = ["--integer-inputs", "--integer-outputs", f"--calibration={calibration}", "-o", str(options.out)]
        subprocess.run([options.inlay, "quantize", file, *flags], check=True)


if __name__ == "__main__":
    main()
