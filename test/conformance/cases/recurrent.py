"""Recurrent cells and layers."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Suite


def cells(suite: Suite) -> None:
    for name in ["RNNCell", "GRUCell", "LSTMCell"]:
        cell = suite.layer(name)

        def state(*shape: int, parts: int = 2 if name == "LSTMCell" else 1) -> object:
            return suite.tensor(*shape) if parts == 1 else (suite.tensor(*shape), suite.tensor(*shape))

        for batch, hidden, bias in product([(), (1,), (3,), (0,)], [1, 7], [True, False]):
            cell(5, hidden, bias=bias)(suite.tensor(*batch, 5))
            cell(5, hidden, bias=bias)(suite.tensor(*batch, 5), state(*batch, hidden))
        cell(5, 19)(suite.tensor(2, 5), state(2, 19))
        for x, h in [((3, 4), (3, 2)), ((3, 5), (1, 2)), ((1, 5), (3, 2)), ((3, 5), (3, 1)), ((2, 3, 5), (2, 3, 2))]:
            cell(5, 2)(suite.tensor(*x), state(*h))
        if name == "RNNCell":
            for nonlinearity in ["tanh", "relu", "gelu"]:
                cell(5, 4, nonlinearity=nonlinearity)(suite.tensor(3, 5), state(3, 4))


def layers(suite: Suite, name: str) -> None:
    layer, tensor = suite.layer(name), suite.tensor

    def state(*shape: int) -> object:
        return (tensor(*shape), tensor(*shape)) if name == "LSTM" else tensor(*shape)

    for depth, both, batch_first, batch in product([1, 2], [False, True], [False, True], [(), (3,)]):
        options = {"num_layers": depth, "bidirectional": both, "batch_first": batch_first}
        shape = (*batch, 6, 5) if batch_first else (6, *batch, 5)
        layer(5, 7, **options)(tensor(*shape), state(depth * (1 + both), *batch, 7))
        layer(5, 2, bias=False, **options)(tensor(*shape))
    for shape in [(1, 1, 3), (1, 4, 3), (23, 1, 3), (4, 0, 3), (3,), (2, 2, 2, 3), (4, 2, 5)]:
        layer(3, 1)(tensor(*shape))
    layer(3, 18)(tensor(4, 2, 3))
    layer(1, 1, num_layers=11, dropout=0.5)(tensor(3, 2, 1))
    for wrong in [(1, 1, 4), (1, 3, 4), (2, 2, 4), (1, 2, 1), (1, 4), (2, 4)]:
        layer(3, 4)(tensor(5, 2, 3), state(*wrong))
    layer(3, 4)(tensor(5, 3), state(1, 1, 4))
    layer(3, 4)(tensor(5, 2, 3, dtype=torch.float64))
    layer(3, 0)(tensor(5, 2, 3))
    layer(3, 4, num_layers=0)(tensor(5, 2, 3))
    layer(3, 4, dropout=1.5)(tensor(5, 2, 3))
    if name == "RNN":
        for nonlinearity in ["relu", "gelu"]:
            layer(3, 4, num_layers=2, nonlinearity=nonlinearity, bidirectional=True)(tensor(5, 2, 3))
    if name == "LSTM":
        for size in [2, 5, 6, -1]:
            layer(3, 6, num_layers=2, bidirectional=True, proj_size=size)(tensor(5, 2, 3))
        layer(3, 6, proj_size=4)(tensor(5, 2, 3), (tensor(1, 2, 4), tensor(1, 2, 6)))
        layer(3, 6, proj_size=4)(tensor(5, 2, 3), state(1, 2, 6))


def generate(suite: Suite) -> None:
    cells(suite)
    for name in ["RNN", "GRU", "LSTM"]:
        layers(suite, name)
