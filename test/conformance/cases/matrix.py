"""Matrix products, and the layers that are built on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Suite


def generate(suite: Suite) -> None:
    tensor = suite.tensor

    matmul = suite.operator("matmul")
    for a in [(), (5,), (1, 5), (7, 5), (0, 5), (2, 3, 5), (2, 1, 3, 5), (3, 4)]:
        for b in [(5,), (5, 1), (5, 19), (5, 0), (2, 5, 3), (3, 5, 2)]:
            matmul(tensor(*a), tensor(*b))
    for dtype in suite.NUMBERS:
        matmul(tensor(2, 3, 4, dtype=dtype), tensor(4, 5, dtype=dtype))
        matmul(tensor(3, 0, dtype=dtype), tensor(0, 2, dtype=dtype))
    matmul(tensor(2, 3), tensor(3, 2, dtype=torch.float64))
    matmul(tensor(15, 67), tensor(67, 35))
    matmul(suite.special()[:, None], suite.special()[None])

    linear = suite.operator("linear")
    for dtype in suite.FLOATING:
        for batch in [(), (1,), (7,), (0,), (2, 3)]:
            for inputs, outputs in [(1, 1), (5, 3), (17, 33), (0, 2), (4, 0)]:
                x, weight = tensor(*batch, inputs, dtype=dtype), tensor(outputs, inputs, dtype=dtype)
                linear(x, weight)
                linear(x, weight, tensor(outputs, dtype=dtype))
    linear(tensor(2, 4), tensor(3, 5))
    linear(tensor(2, 4), tensor(3, 4), tensor(2))

    layer = suite.layer("Linear")
    for shape in [(6,), (3, 6), (2, 0, 6), (3, 5)]:
        layer(6, 4)(tensor(*shape))
        layer(6, 21, bias=False)(tensor(*shape))
