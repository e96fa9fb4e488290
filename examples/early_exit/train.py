"""Trains the classifier with three exits, and writes its weights and PyTorch's results next to this script.

From the top of the repository: python3 -m examples.early_exit.train
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy

from examples.digits.train import SEED, fit, split

THRESHOLD = 0.95


class Stage(torch.nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.body = torch.nn.Linear(inputs, width)
        self.exit = torch.nn.Linear(width, 10)


class EarlyExit(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = torch.nn.ModuleList([Stage(64, 8), Stage(72, 16), Stage(88, 48)])

    def logits(self, x: torch.Tensor) -> list[torch.Tensor]:
        results = []
        for stage in self.stages:
            features = torch.relu(stage.body(x))
            results.append(stage.exit(features))
            x = torch.cat([x, features], -1)
        return results

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, int]:
        """One image's probabilities, and the number of the exit that gave them."""
        answers = [logits.softmax(-1) for logits in self.logits(x)]
        taken = next((index for index, answer in enumerate(answers) if answer.max() >= THRESHOLD), len(answers) - 1)
        return answers[taken], taken


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    train_images, images, train_labels, labels = split()
    net = EarlyExit()

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return sum(cross_entropy(logits, train_labels[batch]) for logits in net.logits(train_images[batch]))

    fit(net, len(train_images), loss)
    with torch.no_grad():
        answers, exits = zip(*map(net, images), strict=True)
    expected = torch.stack(answers)

    folder = Path(__file__).parent
    save_file(net.state_dict(), folder / "weights.safetensors")
    np.save(folder / "expected.npy", expected.numpy())
    report = [f"exit {index + 1}: {exits.count(index)} rows" for index in range(len(net.stages))]
    report.append(f"{(expected.argmax(-1) == labels).sum()} of {len(labels)} digits are right")
    (folder / "expected.txt").write_text("\n".join(report) + "\n")


if __name__ == "__main__":
    main()
