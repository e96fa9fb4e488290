"""The operators that came with version 0.2."""

from types import SimpleNamespace as Attributes

import torch
from text import Recipe, values
from torch import Tensor


def recurrence(a: Attributes, x: Tensor, terms: Tensor | None = None) -> Tensor:
    steps = range(x.shape[a.dim])
    y, state = torch.empty_like(x), torch.full_like(x.select(a.dim, 0), float(terms is None))
    for step in reversed(steps) if a.reverse else steps:
        y.select(a.dim, step).copy_(state)
        state = state * x.select(a.dim, step) + (0 if terms is None else terms.select(a.dim, step))
    return y


def add_to(recipe: Recipe) -> None:
    odd = torch.tensor([1.5, torch.nan, torch.inf, -torch.inf])
    replace = recipe.operator(
        "nan_to_num", lambda a, x: x.nan_to_num(a.nan, a.posinf, a.neginf), nan=0.0, posinf=0.0, neginf=0.0
    )
    replace(odd)
    replace(odd.double(), nan=1.0, posinf=2.0, neginf=-3.0)
    recur = recipe.operator("recurrence", recurrence, dim=0, reverse=False)
    recur(values(4, 3))
    recur(values(2, 5).double(), values(2, 5).double(), dim=1, reverse=True)
    lerp = recipe.operator(
        "eager_lerp", lambda a, x, y: (y if a.from_end else x) + (y - x) * a.share, share=0.0, from_end=False
    )
    lerp(values(5), values(5))
    lerp(values(5).double(), values(5).double(), share=-0.25, from_end=True)
    chain = recipe.operator("pointwise_chain", lambda _, x, y: (x * y).exp())
    chain(values(2, 3).double(), values(3).double(), items=[520001, 30202])
