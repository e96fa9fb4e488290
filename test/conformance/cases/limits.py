"""What an absolute tolerance cannot see, and arguments at the limits of their types.

A name that ends in `.exactly` gives its result and the reciprocal of that. So the sign of zero counts, and the
tolerance is relative for small results too.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch.nn import functional

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..generate import Suite

UNARY = """neg abs sign square sqrt rsqrt reciprocal erf exp expm1 log1p sin tan asin atan sinh tanh floor ceil trunc
frac round nan_to_num relu relu6 selu elu silu mish sigmoid hardsigmoid hardswish logsigmoid leaky_relu gelu softplus
hardtanh"""
BINARY = "add sub mul div floor_divide remainder fmod pow atan2"


def exactly(suite: Suite, name: str, function: Callable[..., torch.Tensor] | None = None) -> Callable[..., None]:
    """PyTorch computes in f64, since its own f32 formulas cancel or overflow in some tails."""
    compute = function or getattr(functional if hasattr(functional, name) else torch, name)

    def both(x: torch.Tensor, *others: object) -> list[torch.Tensor]:
        wide = [value.double() if isinstance(value, torch.Tensor) else value for value in (x, *others)]
        result = compute(*wide).to(x.dtype)
        return [result, 1 / result]

    return suite.operator(f"{name}.exactly", both, dynamic=False).without_gradients


def zeros_and_tails(suite: Suite) -> None:
    for dtype in suite.FLOATING:
        # Long enough for a whole vector and a rest.
        sizes = torch.tensor([0, 1e-30, 1e-6, 0.25, 1, 3, 5, 30, 2000], dtype=dtype)
        values = torch.cat([sizes, -sizes.flip(0)])
        few = torch.tensor([0.0, -0.0, 1, -1, 4, -4, math.inf, -math.inf], dtype=dtype)
        for name in UNARY.split():
            exactly(suite, name, precise_gelu if name == "gelu" else None)(values)
        for name in BINARY.split():
            exactly(suite, name)(few[:, None], few)
        for bounds in [(0.0, 1.0), (-0.0, 1.0), (-1.0, 0.0), (-1.0, -0.0)]:
            exactly(suite, "clamp")(values, *bounds)
        exactly(suite, "prelu")(values, torch.tensor([-0.5], dtype=dtype))
        exactly(suite, "prod")(few[:6, None].repeat(1, 3), 1)
        exactly(suite, "sum")(few[:4, None].repeat(1, 3), 1)
        exactly(suite, "amax")(few[:4, None].repeat(1, 3), 1)
        for number in [0.0, -0.0]:
            exactly(suite, "add")(few, number)
            exactly(suite, "sub")(few, number)
            exactly(suite, "full_like")(few, number)
            exactly(suite, "pad", lambda x, value: functional.pad(x, (1, 1), value=value))(few, number)
            exactly(suite, "masked_fill", lambda x, value: x.masked_fill(x > 0, value))(few, number)
        exactly(suite, "chain", lambda x: torch.expm1(functional.relu6(-x * 2).clamp(-1, 0)).tanh() - 0.0)(values)
    linspace = suite.operator("linspace.exactly", lambda *arguments: [(y := torch.linspace(*arguments)), 1 / y])
    for arguments in [(1, -0.0, 3), (-0.0, 1, 3), (-0.0, 1, 1), (1, math.inf, 1), (0, 1e39, 3)]:
        linspace(*arguments)


def precise_gelu(x: torch.Tensor) -> torch.Tensor:
    return x / 2 * torch.erfc(-x / math.sqrt(2))


def norms(suite: Suite) -> None:
    norm = exactly(suite, "norm", lambda x, p: torch.norm(x, p, 1))
    rows = torch.tensor([[100, -3], [1e-3, 2e-3], [0, 0], [0, 7]])
    for p in [20.0, 50.0, -20.0, 2.5]:
        norm(rows[:, :1], p)
        norm(rows, p)
    for p in [2.0, 3.0]:
        norm(torch.tensor([[3e30, -4e30], [3e-30, 4e-30], [2e38, 2e38], [3, 4], [math.inf, 1]]), p)
        norm(torch.tensor([[-1e300], [1e-300]], dtype=torch.float64), p)
    slopes = suite.operator("norm.gradient", lambda x, p: torch.norm(x.double(), p, 1).float())
    slopes(torch.tensor([[100.0, -99], [1e-3, 1.1e-3]]), 30.0)
    slopes(torch.tensor([[3e30, -4e30], [3e-30, 4e-30]]), 2.0)


def arguments(suite: Suite) -> None:
    def operator(name: str, function: Callable[..., object] | None = None) -> Callable[..., None]:
        return suite.operator(f"{name}.range", function, dynamic=False).without_gradients

    arange = operator("arange")
    for bounds in [(-1.5, 3.0, 1.0), (0.5, 7.9, 1.5), (5.5, -2.5, -2.5), (0.0, 3.0, 0.5), (0.7, 0.2, 1.0)]:
        for dtype in [torch.int64, torch.int32]:
            arange(*bounds, dtype=dtype)
    arange(0.0, 2.0, 1.0, dtype=torch.bool)

    x, small = suite.tensor(2, 2), suite.tensor(2, 2, dtype=torch.uint8)
    for value in [2.0, 1e39]:
        operator("leaky_relu")(x, value)
        operator("elu")(x, value)
        operator("softplus")(x, value)
        operator("hardtanh")(x, -value, value)
        operator("hardtanh")(x.long(), -value, value)
        operator("lerp")(x, -x, value)
        operator("addmm")(x, x, x, beta=value)
    for operand, value in [(small, 3), (small, 300), (x, 1e39), (x.int(), 2**40)]:
        operator("where")(x > 0, operand, value)
        operator("add")(operand, operand, alpha=value)
        if not operand.is_floating_point():
            operator("pow")(operand, value)
            operator("masked_fill")(operand, x > 0, torch.tensor(value))
    for eps in [0.5, -0.5]:
        operator("batch_norm")(x, x[0], x[1].abs() + 1, eps=eps)


def generate(suite: Suite) -> None:
    for part in [zeros_and_tails, norms, arguments]:
        part(suite)
