"""PyTorch's side of the train_digits and fine_tune examples. Needs torch and safetensors.

reference.py data                      writes the training rows; needs scikit-learn too
reference.py losses EXAMPLE WEIGHTS    writes the example's losses.npy, from the weights that it saves after 0 epochs
reference.py score EXAMPLE WEIGHTS     loads weights that the example saved, and counts the right answers
"""

import runpy
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

EXAMPLES = Path(__file__).parents[1]
BATCH = 32
COMPARED_STEPS = 20


class TrainDigits:
    """The network and the training step of model.hpp."""

    def __init__(self, *, fused: bool = False) -> None:
        self.net = nn.Sequential(
            OrderedDict(
                conv1=nn.Conv2d(1, 8, 3, padding=1),
                relu1=nn.ReLU(),
                pool=nn.MaxPool2d(2),
                conv2=nn.Conv2d(8, 16, 3, padding=1),
                relu2=nn.ReLU(),
                flatten=nn.Flatten(),
                fc=nn.Linear(16 * 4 * 4, 10),
            )
        )
        self.optimizer = torch.optim.Adam(self.net.parameters(), lr=1e-2, fused=fused)

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> float:
        self.optimizer.zero_grad()
        loss = cross_entropy(self.net(images.view(-1, 1, 8, 8)), labels, label_smoothing=0.1)
        loss.backward()
        self.optimizer.step()
        return float(loss.detach())

    def is_right(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return self.net(images.view(-1, 1, 8, 8)).argmax(-1) == labels


class FineTune:
    """Those of ../fine_tune/main.cpp."""

    def __init__(self) -> None:
        backbone = nn.Linear(64, 32)
        backbone.requires_grad_(requires_grad=False)
        head = nn.Sequential(nn.Linear(32, 16), nn.Tanh(), nn.Linear(16, 1))
        self.net = nn.Sequential(OrderedDict(backbone=backbone, relu=nn.ReLU(), head=head, flatten=nn.Flatten(0)))
        self.optimizer = torch.optim.SGD(self.net.parameters(), lr=0.05, momentum=0.9)

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> float:
        self.optimizer.zero_grad()
        loss = binary_cross_entropy_with_logits(self.net(images), (labels % 2).float())
        loss.backward()
        nn.utils.clip_grad_norm_(self.net.parameters(), 0.5)
        self.optimizer.step()
        return float(loss.detach())

    def is_right(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return (self.net(images) > 0) == labels % 2


def load(name: str) -> torch.Tensor:
    return torch.from_numpy(np.load(EXAMPLES / f"{name}.npy"))


def batches() -> list[tuple[torch.Tensor, torch.Tensor]]:
    """The first epoch's."""
    images, labels = load("train_digits/images") / 16, load("train_digits/labels").long()
    return list(zip(images.split(BATCH), labels.split(BATCH), strict=True))


def write_data() -> None:
    images, _, labels, _ = runpy.run_path(str(EXAMPLES / "digits/train.py"))["split"]()
    np.save(EXAMPLES / "train_digits/images.npy", (images * 16).to(torch.uint8).numpy())
    np.save(EXAMPLES / "train_digits/labels.npy", labels.to(torch.uint8).numpy())


def main(arguments: list[str]) -> None:
    torch.set_num_threads(1)
    match arguments:
        case ["data"]:
            write_data()
        case [("losses" | "score") as command, ("train_digits" | "fine_tune") as name, weights]:
            example = TrainDigits() if name == "train_digits" else FineTune()
            example.net.load_state_dict(load_file(weights))
            if command == "losses":
                losses = [example.step(*batch) for batch in batches()[:COMPARED_STEPS]]
                np.save(EXAMPLES / name / "losses.npy", np.array(losses, np.float32))
            else:
                is_right = example.is_right(load("digits/images"), load("digits/labels"))
                print(f"{is_right.sum()} of {len(is_right)} held-out")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
