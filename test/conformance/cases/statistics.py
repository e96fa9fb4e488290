"""Products, spreads, norms, truth, running totals, extremes with their positions, and sorting."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Operator, Suite

ALONG = [((), 0), ((), -1), ((19,), 0), ((3, 5), 0), ((3, 5), -1), ((2, 3, 4), 1), ((2, 1, 3), 1), ((3, 5), 2)]
EMPTY = [((0, 3), 0), ((0, 3), 1)]
OVER = [((2, 3, 4), [0, 2]), ((2, 3, 4), [-1, 1]), ((2, 3, 2, 3), [1, 3]), ((2, 3), [1, -1])]


def awkward(dtype: torch.dtype) -> torch.Tensor:
    """Rows with ties, both zeros, infinities and NaN."""
    nan, inf = math.nan, math.inf
    rows = [
        [1, nan, 5, nan],
        [0.0, -0.0, 0.0, -1],
        [inf, 1, inf, 2],
        [-inf] * 4,
        [inf, -inf, 0, 3],
        [100, -100, 100, 99],
    ]
    return torch.tensor(rows, dtype=dtype)


def cover(suite: Suite, case: Operator, *, several: bool = False, **options: object) -> None:
    for shape, dim in ALONG + EMPTY + (OVER if several else []):
        case(suite.tensor(*shape), dim=dim, **options)
    for dtype in suite.ALL[1:]:
        case(suite.tensor(3, 4, dtype=dtype), dim=1, **options)
    for dtype in suite.FLOATING:
        rows = awkward(dtype)
        if case.name == "cumprod":  # Where infinity times zero has made the result NaN, PyTorch has a gradient of 0.
            case.without_gradients(rows, dim=1)
            case.without_gradients(rows.t(), dim=0)
            rows = rows[[0, 1, 2, 3, 5]]
        if case.name in ("prod", "cumprod"):  # PyTorch divides the product by each element, even by an infinite one.
            case.with_limits(rows, dim=1, **options)
            rows = rows[[0, 1, -1]]
        case(rows, dim=1, **options)
        case(rows.t(), dim=0, **options)


def reductions(suite: Suite) -> None:
    tensor = suite.tensor
    for name in ["prod", "var", "std", "any", "all", "logsumexp", "max.dim", "min.dim"]:
        case = suite.operator(name)
        for keepdim in [False, True]:
            cover(suite, case, several=name != "prod" and "." not in name, keepdim=keepdim)
        case(tensor(2, 131), dim=0)
    for name in ["prod", "var", "std", "any", "all", "max", "min", "norm"]:
        whole = suite.operator(name)
        for shape in [(), (1,), (2, 3, 3), (2, 0)]:
            whole(tensor(*shape))
        for dtype in suite.ALL:
            # With two zeros, PyTorch has a gradient of 0 even for a product that is NaN.
            (whole.without_gradients if name == "prod" else whole)(suite.special(dtype))
    for masked in [0, 600]:
        long = tensor(1100) * 8
        long[:masked] = -math.inf
        suite.operator("logsumexp")(long, dim=0)
    for name in ["max.other", "min.other"]:
        for dtype in suite.ALL:
            suite.operator(name)(suite.special(dtype)[::3, None], suite.special())
    for name in ["var", "std"]:
        spread = suite.operator(name)
        for correction in [0, 0.5, 2, 4, 7]:
            spread(tensor(3, 4), dim=1, correction=correction)
        spread(tensor(5, 3) + 40000, dim=0)
        spread(tensor(37, dtype=torch.float64) + 40000)
        spread(torch.tensor([1e30, -1e30, 0.0]))
        for unbiased in [False, True]:
            suite.operator(f"{name}.unbiased")(tensor(3, 4), unbiased)


def norms(suite: Suite) -> None:
    norm = suite.operator("norm")
    normalize = suite.operator("normalize")
    for p in [2.0, math.inf]:
        cover(suite, norm, several=True, p=p, keepdim=p == 2)
    cover(suite, normalize, several=True)
    for p in [0.0, 1.0, 3.0, 0.5, -1.0, -math.inf]:
        for dtype in suite.FLOATING:
            # Below 1, PyTorch's formula multiplies infinity by zero in a row that is not finite.
            (norm.with_limits if p in (0.5, -1) else norm)(awkward(dtype), p=p, dim=1)
        norm(suite.tensor(3, 5), p=p)
        norm(suite.tensor(3, 0), p=p, dim=1)
        normalize(suite.tensor(2, 5, low=1), p=p)
    normalize(torch.zeros(2, 3))
    normalize(suite.tensor(4, 2), eps=2.5)


def ordering(suite: Suite) -> None:
    for name in ["cumsum", "cumprod"]:
        running = suite.operator(name)
        cover(suite, running)
        running(suite.tensor(2, 131), dim=0)
        for dtype in suite.INTEGERS:
            running(suite.special(dtype).flip(0), dim=0)
    for name in ["sort", "argsort"]:
        stable = suite.operator(name, partial(getattr(torch, name), stable=True))
        for descending in [False, True]:
            cover(suite, stable, descending=descending)
        stable(suite.tensor(100, low=-0.25, high=0.25))
        for dtype in suite.ALL:
            stable(suite.special(dtype), descending=True)

    # PyTorch leaves the order of ties open, so there are none here.
    topk = suite.operator("topk")
    for shape, dim in ALONG + EMPTY:
        for k in [1, 3]:
            topk(suite.distinct(*shape), k, dim=dim, largest=k == 1)
    for k in [-1, 0, 5, 70, 71]:
        topk(suite.distinct(70), k)
    for largest in [False, True]:
        for dtype in suite.NUMBERS:
            topk(suite.special(dtype)[1:], 3, largest=largest)


def kinks(suite: Suite) -> None:
    """Ties, and rows with no zero, one, two and all, where a gradient's usual formula divides by zero."""
    rows = torch.tensor([[2.0, -2, 1, 2, 1], [3, 0, 2, -1, 3], [0, 2, 0, 1, -1], [1, 2, 3, 1, 0], [0] * 5, [1] * 5])
    for name in ["prod", "cumprod", "var", "std", "max.dim", "min.dim", "normalize"]:
        for dim in [0, 1]:
            suite.operator(name)(rows, dim=dim)
    for name in ["max", "min", "prod"]:
        suite.operator(name)(rows)
        suite.operator(name)(rows[:2])
    for p in [2.0, 1.0, 0.0, 3.0, 1.5, 0.5, -1.0, math.inf, -math.inf]:
        suite.operator("norm")(rows, p=p, dim=1)


def tails(suite: Suite) -> None:
    rows = torch.tensor([1e-25, 1e-12, 1e-3, 30, 1e12, 1e25])[:, None] * torch.tensor([1.0, -2, 7])
    for name in ["prod", "cumprod", "var", "std", "logsumexp"]:
        suite.operator(name).tails(rows, dim=1)
    suite.exact("normalize").tails(rows[1:-1], dim=1)
    for p in [2.0, 3.0, 0.5, -1.0]:
        suite.exact("norm").tails(rows, p=p, dim=1)
    # Where one element dwarfs the others in a high power, its second derivative cancels in any `f32` formula.
    suite.exact("norm").tails(rows[2:4, :1] * torch.tensor([6, -6.5, 7]), p=20.0, dim=1)


def generate(suite: Suite) -> None:
    for part in [reductions, norms, ordering, kinks, tails]:
        part(suite)
