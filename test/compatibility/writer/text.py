"""The text of calls and recipes, and the tensors that go into them. ../README.md describes the lines."""

import struct
from collections.abc import Callable, Sequence
from types import SimpleNamespace

import torch
from torch import Tensor

Results = Tensor | Sequence[Tensor]
Setting = int | float | torch.dtype

DTYPES = {
    torch.float32: "f32",
    torch.float64: "f64",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.bool: "bool",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
}


def spell(tensor: Tensor) -> str:
    flat = tensor.detach().contiguous().flatten()
    if flat.dtype in (torch.float16, torch.bfloat16):
        flat = flat.view(torch.uint16)
    elif flat.dtype == torch.bool:
        flat = flat.long()
    return " ".join([DTYPES[tensor.dtype], *map(str, [tensor.dim(), *tensor.shape, *flat.numpy()])])


def results_of(result: Results) -> list[Tensor]:
    return [result] if isinstance(result, Tensor) else list(result)


def values(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Reals from -2 to 2 that take few digits, or small integers."""
    if dtype.is_floating_point:
        return (torch.randint(-32, 33, shape) / 16).to(dtype)
    low, high = {torch.bool: (0, 2), torch.uint8: (0, 12)}.get(dtype, (-9, 10))
    return torch.randint(low, high, shape).to(dtype)


def distinct(*shape: int) -> Tensor:
    count = torch.Size(shape).numel()
    return (torch.randperm(count).reshape(shape) - count // 2) / 16


def frozen(tensor: Tensor) -> Tensor:
    """Marks an operand as a constant of the file. Any other is an input."""
    return torch.nn.Parameter(tensor, requires_grad=False)


def weight(*shape: int) -> Tensor:
    return frozen(torch.rand(shape) - 0.5)


class Calls:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def call(self, method: str, inputs: Sequence[Tensor], result: Results) -> None:
        self.lines += [f"in {spell(x)}" for x in inputs] + [f"call {method}"]
        self.lines += [f"out {spell(y)}" for y in results_of(result)]

    def fail(self, method: str, inputs: Sequence[Tensor]) -> None:
        self.lines += [f"in {spell(x)}" for x in inputs] + [f"fail {method}"]

    def slot(self, verb: str, path: str, value: Tensor) -> None:
        self.lines.append(f"{verb} {path} {spell(value)}")


class Recipe:
    """Methods that each apply one operator, and their calls."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.calls = Calls()
        self.counts: dict[str, int] = {}

    def operator(self, name: str, reference: Callable[..., Results], **defaults: Setting) -> Callable[..., str]:
        """`defaults` are the attributes in their order, and `reference` takes them and then the operands.

        What is returned adds a method, and gives its name. It takes operands, attributes and the `items` of the list.
        Attributes after the last one that it is given are left out of the file.
        """

        def add(*operands: Tensor, items: Sequence[int] = (), **given: Setting) -> str:
            attributes = defaults | given
            count = max((list(defaults).index(key) + 1 for key in given), default=0)
            words = [word(attributes[key], default) for key, default in defaults.items()][:count]
            results = results_of(reference(SimpleNamespace(**attributes, items=list(items)), *operands))
            self.counts[name] = self.counts.get(name, 0) + 1
            method = f"{name}_{self.counts[name]}"
            inputs = [x for x in operands if not isinstance(x, torch.nn.Parameter)]
            self.lines += [f"{'constant' if isinstance(x, torch.nn.Parameter) else 'in'} {spell(x)}" for x in operands]
            self.lines += [f"out {spell(y)}" for y in results]
            self.lines.append(" ".join(map(str, ["method", method, name, count, *words, *items])))
            self.calls.call(method, inputs, results)
            return method

        return add


def word(value: Setting, default: Setting) -> int:
    if isinstance(value, torch.dtype):
        return list(DTYPES).index(value)
    if isinstance(value, float) or isinstance(default, float):
        return int(struct.unpack("<q", struct.pack("<d", value))[0])
    return int(value)
