"""Trains the demo's clothes classifier on Fashion-MNIST, and writes it.

Needs torch, onnx, pillow and Debian's dataset-fashion-mnist. It takes about two minutes on one core.
"""

import argparse
from pathlib import Path

import torch
from dataset import DEBIAN_FOLDER, read_split
from torch import nn

EPOCHS = 5
BATCH = 128


def read_tensors(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    pictures, labels = read_split(folder, split)
    return torch.from_numpy(pictures), torch.from_numpy(labels).long()


def block(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]


def train(pictures: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    model = nn.Sequential(*block(1, 16, 2), *block(16, 32, 2), *block(32, 32, 1), nn.Flatten(), nn.Linear(1568, 10))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = len(labels) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=8e-3, total_steps=EPOCHS * steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels))[: steps * BATCH].reshape(steps, BATCH):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(pictures[batch] / 255), labels[batch]))
            optimizer.step()
            schedule.step()
    return nn.Sequential(model, nn.Softmax(1)).eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    model = train(*read_tensors(options.data, "train"))
    pictures, labels = read_tensors(options.data, "t10k")
    with torch.no_grad():
        right = int((model(pictures / 255).argmax(1) == labels).sum())
    print(f"{right} of {len(labels)} held-out pictures are classified correctly")

    file = str(options.out / "model.onnx")
    torch.onnx.export(model, (pictures[:1] / 255,), file, input_names=["image"], output_names=["scores"], dynamo=False)


if __name__ == "__main__":
    main()
