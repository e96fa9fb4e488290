"""PyTorch's gradients of a case, for generate.py. gradients.cpp computes the same loss from the same weights."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

REALS = (torch.float32, torch.float64)
STEP = 2.0**-20


def leaves(result: object) -> list[torch.Tensor]:
    if isinstance(result, list | tuple):
        return [leaf for part in result for leaf in leaves(part)]
    if isinstance(result, float):
        return [torch.tensor(result, dtype=torch.float64)]
    return [] if result is None else [torch.as_tensor(result)]


def pattern(like: torch.Tensor, seed: int) -> torch.Tensor:
    """Odd eighths from -13/8 to 11/8, with a prime period. They serve as cotangents and as directions."""
    return (((torch.arange(like.numel()) * 5 + 3 * seed) % 13 - 6.5) / 4).to(like.dtype).reshape(like.shape)


def tensors_in(value: object) -> list[torch.Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def replaced(value: object, tensors: Iterator[torch.Tensor]) -> object:
    if isinstance(value, list | tuple):
        return type(value)(replaced(item, tensors) for item in value)
    return next(tensors) if isinstance(value, torch.Tensor) else value


@dataclass
class Call:
    function: Callable[..., object]
    positional: tuple[object, ...]
    keywords: dict[str, object]

    def tensors(self) -> list[torch.Tensor]:
        return tensors_in([self.positional, *self.keywords.values()])

    def loss(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
        """The sum of the real results, each element weighted. The call gets copies, which it may change."""
        given = (tensor.clone() for tensor in tensors)
        positional = [replaced(argument, given) for argument in self.positional]
        results = leaves(self.function(*positional, **{key: replaced(at, given) for key, at in self.keywords.items()}))
        terms = [(y * pattern(y, index)).sum() for index, y in enumerate(results) if y.dtype in REALS]
        return sum(terms, torch.zeros(()))

    def gradients(
        self, tensors: Sequence[torch.Tensor], places: list[int], parameters: Sequence[torch.Tensor] = ()
    ) -> Sequence[torch.Tensor] | None:
        """For the tensors at `places`, and then the parameters. None if PyTorch has none."""
        inputs = [tensor.detach().requires_grad_(place in places) for place, tensor in enumerate(tensors)]
        try:
            with torch.enable_grad():
                wanted = [*(inputs[place] for place in places), *parameters]
                return torch.autograd.grad(self.loss(inputs), wanted, materialize_grads=True)
        except (RuntimeError, IndexError, ValueError):
            return None


def differentiate(call: Call, parameters: dict[str, torch.Tensor]) -> dict[int | str, torch.Tensor]:
    """The gradients by the place of a tensor among the call's, or by the name of a parameter."""
    tensors, learned = call.tensors(), list(parameters.values())
    places = [place for place, tensor in enumerate(tensors) if tensor.dtype in REALS]
    found = call.gradients(tensors, places, learned)
    if found is None:  # Some operands, such as running statistics, may not ask for a gradient.
        places = [place for place in places if call.gradients(tensors, [place], learned) is not None]
        found = call.gradients(tensors, places, learned)
    if found is None:
        return {}
    result: dict[int | str, torch.Tensor] = dict(zip([*places, *parameters], found, strict=True))
    for place in places:  # At a NaN, PyTorch's vector and scalar loops disagree.
        result[place] = result[place].masked_fill(tensors[place].isnan(), torch.nan)
    return result


def is_smooth(call: Call, places: list[int]) -> bool:
    """Whether, in f64, no kink or pole lies near: PyTorch's loss and gradients then follow their tangents."""
    tensors = [tensor.double() if tensor.dtype in REALS else tensor for tensor in call.tensors()]
    if any(tensors[place].numel() == 0 or not tensors[place].abs().max() < 1000 for place in places):
        return False
    here = call.gradients(tensors, places)
    if here is None:
        return False
    for place, gradient in zip(places, here, strict=True):
        direction = pattern(gradient, place + 5)
        ends = [[*tensors[:place], tensors[place] + step * direction, *tensors[place + 1 :]] for step in (STEP, -STEP)]
        near = [call.gradients(end, places) for end in ends]
        if any(found is None or not all(map(is_near, found, here)) for found in near):
            return False
        slope = (call.loss(ends[0]) - call.loss(ends[1])) / (2 * STEP)
        if not torch.isclose(slope.double(), (gradient * direction).sum(), rtol=1e-7, atol=1e-7):
            return False
    return True


def is_near(a: torch.Tensor, b: torch.Tensor) -> bool:
    return bool(a.isfinite().all()) and torch.allclose(a, b, rtol=2e-4, atol=2e-4)
