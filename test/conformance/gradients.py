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


def copy_of(tensor: torch.Tensor) -> torch.Tensor:
    """At a NaN, PyTorch's vector and scalar loops may disagree. A stride picks the scalar one on every CPU."""
    return torch.stack([tensor, tensor], -1)[..., 0] if tensor.isnan().any() else tensor.clone()


def weighted_sum(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    terms = [(y * pattern(y, index)).sum() for index, y in enumerate(tensors) if y.dtype in REALS]
    return sum(terms, torch.zeros(()))


@dataclass
class Call:
    function: Callable[..., object]
    positional: tuple[object, ...]
    keywords: dict[str, object]

    def tensors(self) -> list[torch.Tensor]:
        return tensors_in([self.positional, *self.keywords.values()])

    def loss(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
        """The sum of the real results, each element weighted. The call gets copies, which it may change."""
        given = map(copy_of, tensors)
        positional = [replaced(argument, given) for argument in self.positional]
        results = leaves(self.function(*positional, **{key: replaced(at, given) for key, at in self.keywords.items()}))
        return weighted_sum(results)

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

    def second_derivatives(self, tensors: Sequence[torch.Tensor], places: list[int]) -> Sequence[torch.Tensor] | None:
        """The gradients of the weighted gradients. None if PyTorch has none, or if the call is linear."""
        inputs = [tensor.detach().requires_grad_(place in places) for place, tensor in enumerate(tensors)]
        wanted = [inputs[place] for place in places]
        try:
            with torch.enable_grad():
                first = torch.autograd.grad(self.loss(inputs), wanted, create_graph=True, materialize_grads=True)
                return torch.autograd.grad(weighted_sum(first), wanted, materialize_grads=True)
        except (RuntimeError, IndexError, ValueError):
            return None

    def in_f64(self) -> list[torch.Tensor]:
        return [tensor.double() if tensor.dtype in REALS else tensor for tensor in self.tensors()]


def where_accurate(
    derivatives: Callable[[Sequence[torch.Tensor], list[int]], Sequence[torch.Tensor] | None],
    call: Call,
    places: list[int],
    floor: float,
) -> dict[int, torch.Tensor]:
    """PyTorch's derivatives by place, with NaN where its own formula cancels or overflows, as f64 shows."""
    found, exact = derivatives(call.tensors(), places), derivatives(call.in_f64(), places)
    if found is None or exact is None:
        return {}
    return {
        place: value.where(torch.isclose(value, wide.to(value.dtype), rtol=1e-5, atol=1e-5 * floor), torch.nan)
        for place, value, wide in zip(places, found, exact, strict=True)
    }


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
    return dict(zip([*places, *parameters], found, strict=True))


def is_smooth(call: Call, places: list[int]) -> bool:
    """Whether, in f64, no kink or pole lies near: PyTorch's loss and gradients then follow their tangents."""
    tensors = call.in_f64()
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
