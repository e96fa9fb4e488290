"""Trains the digit classifier and writes the files that the example reads, next to this script.

Needs torch, scikit-learn and safetensors. The data is the UCI Optical Recognition of Handwritten Digits set
(E. Alpaydin and C. Kaynak), as scikit-learn ships it.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch.nn.functional import cross_entropy

SEED = 0
EPOCHS = 60
BATCH = 32


class Digits(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1 = torch.nn.Linear(64, 32)
        self.fc2 = torch.nn.Linear(32, 10)

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        return self.fc2(torch.relu(self.fc1(x)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.softmax(self.logits(x), -1)


def split() -> list[torch.Tensor]:
    """The training images, the held-out images, the training labels and the held-out labels."""
    data = load_digits()
    # Each pixel counts the ink in a 4 by 4 block.
    pixels = (data.data / 16).astype(np.float32)
    parts = train_test_split(
        pixels, data.target.astype(np.int64), test_size=0.2, random_state=SEED, stratify=data.target
    )
    return [torch.from_numpy(part) for part in parts]


def fit(net: torch.nn.Module, rows: int, loss: Callable[[torch.Tensor], torch.Tensor]) -> None:
    """Trains `net` to lower `loss`, which is given the row numbers of a batch."""
    optimizer = torch.optim.AdamW(net.parameters(), lr=3e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(rows).split(BATCH):
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    train_images, images, train_labels, labels = split()
    net = Digits()
    fit(net, len(train_images), lambda batch: cross_entropy(net.logits(train_images[batch]), train_labels[batch]))
    with torch.no_grad():
        expected = net(images)

    folder = Path(__file__).parent
    save_file(net.state_dict(), folder / "digits.safetensors")
    np.save(folder / "images.npy", images.numpy())
    np.save(folder / "labels.npy", labels.numpy())
    np.save(folder / "expected.npy", expected.numpy())
    np.save(folder / "seven.npy", images[labels == 7][:1].numpy())
    print(f"{(expected.argmax(-1) == labels).sum()} of {len(labels)} held-out digits are right")


if __name__ == "__main__":
    main()
