"""Trains a head that tells odd from even on the digit classifier's frozen features, and writes it next to this script.

From the top of the repository: python3 -m examples.swap_head.train
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import cross_entropy

from examples.digits.train import SEED, Digits, fit, split


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    folder = Path(__file__).parent
    train_images, images, train_labels, labels = split()
    digits = Digits().requires_grad_(False)
    digits.load_state_dict(load_file(folder.parent / "digits/digits.safetensors"))
    train_features, features = (torch.relu(digits.fc1(x)) for x in (train_images, images))

    head = torch.nn.Sequential(torch.nn.Linear(32, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
    fit(head, len(train_images), lambda batch: cross_entropy(head(train_features[batch]), train_labels[batch] % 2))
    with torch.no_grad():
        expected = head(features).softmax(-1)

    save_file(head.state_dict(), folder / "parity.safetensors")
    np.save(folder / "expected.npy", expected.numpy())
    print(f"{(expected.argmax(-1) == labels % 2).sum()} of {len(labels)} held-out parities are right")


if __name__ == "__main__":
    main()
