"""Whole recurrent sequences, and the epilogues that came with 0.2."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace as Attributes

import fused
import integer
import torch
from fused import LATER_ACTIVATIONS, gru, lstm
from text import Recipe, Results, Setting, values, weight
from torch import Tensor


class LaterActivations(Recipe):
    """Passes on each operator's call with the activation 2, once with every later activation in its place."""

    def __init__(self, target: Recipe) -> None:
        super().__init__()
        self.target = target

    def operator(self, name: str, reference: Callable[..., Results], **defaults: Setting) -> Callable[..., str]:
        passed_on = self.target.operator(name, reference, **defaults)

        def add(*operands: Tensor, **given: Setting) -> str:
            prefixes = ["", "inner_"] if "inner_activation" in given else [""]
            for code in LATER_ACTIVATIONS if given.get("activation") == 2 else []:
                own = {"activation": code, "low": 0.5, "high": 1.25}
                passed_on(*operands, items=(), **given | {p + key: own[key] for p in prefixes for key in own})
            return name

        return add


def run_along(states: int, _: Attributes, x: Tensor, *rest: Tensor) -> list[Tensor]:
    state, outputs = rest[:states], []
    for row in x:
        state = lstm(row, *state, *rest[2:]) if states == 2 else (gru(row, *state, *rest[1:]),)
        outputs.append(state[0])
    return [*state, torch.stack(outputs)]


def add_to(recipe: Recipe) -> None:
    for name, gates, states in [("lstm_sequence", 20, 2), ("gru_sequence", 15, 1)]:
        sequence = recipe.operator(name, partial(run_along, states))
        rest = [*(values(1, 5) for _ in range(states)), weight(gates, 5), weight(gates)]
        sequence(values(4, 1, gates), *rest)
        sequence(values(3, 1, 2), *rest, weight(gates, 2), weight(gates))
    fused.add_to(LaterActivations(recipe))
    integer.add_to(LaterActivations(recipe))
