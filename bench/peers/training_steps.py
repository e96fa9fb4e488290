"""Times a step of SGD with momentum on three imported models, beside eager PyTorch on one thread.

usage: training_steps.py PROGRAM FOLDER, where the program is built from zoo.cpp, and the models go into the folder

The losses of the first steps must be PyTorch's.
"""

import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy
import torch
from torch import Tensor, nn
from workers import Worker, interleave
from zoo_models import timm_model

CHECKED_STEPS = 3
TOLERANCE = 1e-3


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(80, 512)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


def transformer() -> nn.Module:
    layers = [
        nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(4)
    ]
    return nn.Sequential(*layers)


MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "resnet18": (lambda: timm_model("resnet18"), (4, 3, 224, 224)),
    "transformer": (transformer, (8, 64, 256)),
    "lstm": (Recurrent, (100, 16, 80)),
}


def compare(program: Path, folder: Path) -> None:
    make, shape = MODELS[folder.name]
    torch.manual_seed(0)
    model, x = make().train(), torch.randn(shape)
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(torch.export.export(model, (x,)), folder / "model.pt2")
    numpy.save(folder / "input0.npy", x.numpy())
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, fused=True)

    def step() -> float:
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    def time_step() -> float:
        start = time.perf_counter()
        step()
        return time.perf_counter() - start

    numpy.save(folder / "expected.npy", numpy.array([step() for _ in range(CHECKED_STEPS)], numpy.float32))
    with contextlib.closing(Worker([program, "train", folder, 1])) as wick:
        wick.wait_until_ready()
        wick.check(folder / "expected.npy", TOLERANCE)
        rounds = interleave({"wick": wick.time_call, "pytorch": lambda: min(time_step(), time_step())}, 1)
    own = min(rounds["wick"])
    print(f"{folder.name:14}{shape!s:20}{own * 1e3:8.1f} ms   x{min(rounds['pytorch']) / own:.2f}", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("A training step, and PyTorch's time divided by wick's")
    for name in sys.argv[3:] or MODELS:
        compare(Path(sys.argv[1]), Path(sys.argv[2], name))
