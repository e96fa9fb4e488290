#!/usr/bin/env python3
"""Asks PyTorch about the cases in cases/FAMILY.py and writes data/FAMILY.bin. README.md describes both.

usage: generate.py [FAMILY...]
"""

import math
import runpy
import struct
import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from gradients import Call, differentiate, is_smooth, leaves, where_accurate

FOLDER = Path(__file__).parent
MAGIC = b"wick cases 1\n"
# In the order of wick::DType.
DTYPES = (torch.float32, torch.float64, torch.int32, torch.int64, torch.uint8, torch.bool, torch.half, torch.bfloat16)
RAW = 255
# A TypeError is a mistake in the case, so it is not among these.
REFUSALS = (RuntimeError, IndexError, ValueError, AssertionError)


def varint(number: int) -> bytes:
    rest = 2 * number if number >= 0 else -2 * number - 1
    digits = bytearray()
    while rest >= 128:
        digits.append(rest & 127 | 128)
        rest >>= 7
    return bytes([*digits, rest])


def text(string: str) -> bytes:
    return varint(len(string.encode())) + string.encode()


def raw(tensor: torch.Tensor) -> bytes:
    return bytes(torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.flatten()).view(torch.uint8).numpy())


def elements(tensor: torch.Tensor) -> bytes:
    """One byte an element, over a power of two, if that loses no bit. Otherwise the elements as they are."""
    if tensor.numel() == 0:
        return bytes([RAW])
    if tensor.dtype in DTYPES[:4]:
        for shift in (0, 5, 7):
            small = (tensor.double() * 2**shift).to(torch.int8)
            if raw((small.double() / 2**shift).to(tensor.dtype)) == raw(tensor):
                return bytes([shift]) + raw(small)
    return bytes([RAW]) + raw(tensor)


def encode(value: object) -> bytes:
    if value is None:
        return b"n"
    if isinstance(value, int):
        return (b"b" if isinstance(value, bool) else b"i") + varint(value)
    if isinstance(value, float):
        return b"r" + struct.pack("<d", value)
    if isinstance(value, str):
        return b"s" + text(value)
    if isinstance(value, list | tuple):
        return b"l" + varint(len(value)) + b"".join(map(encode, value))
    if isinstance(value, dict):
        return b"m" + varint(len(value)) + b"".join(text(str(key)) + encode(item) for key, item in value.items())
    if isinstance(value, torch.dtype):
        return b"d" + varint(DTYPES.index(value))
    if isinstance(value, torch.Tensor):
        return b"t" + b"".join(map(varint, (DTYPES.index(value.dtype), value.dim(), *value.shape))) + elements(value)
    raise TypeError(f"a case cannot hold {value!r}")


def encode_call(positional: tuple[object, ...], keywords: dict[str, object]) -> bytes:
    return encode(dict(enumerate(positional)) | keywords)


@dataclass
class Operator:
    """Each call adds a case."""

    suite: "Suite"
    name: str
    function: Callable[..., object]
    fields: bytes
    parameters: dict[str, torch.Tensor] | None = None  # A layer's.

    def __call__(self, *positional: object, **keywords: object) -> None:
        self.add(Call(self.function, positional, keywords), with_gradients=True)

    def without_gradients(self, *positional: object, **keywords: object) -> None:
        """Adds a case for its results alone. Say why PyTorch's gradients are no standard there."""
        self.add(Call(self.function, positional, keywords), with_gradients=False)

    def add(self, call: Call, *, with_gradients: bool) -> None:
        arguments = encode_call(call.positional, call.keywords)
        try:
            outcome = b"R" + encode(leaves(self.function(*call.positional, **call.keywords)))
        except REFUSALS as error:
            outcome = b"X" + encode(str(error).partition("\n")[0][:80])
        else:
            self.suite.answered[self.name] += 1
            if with_gradients:
                with torch.random.fork_rng([]):
                    outcome += self.gradient_fields(call)
        self.record(arguments, outcome)

    def gradient_fields(self, call: Call) -> bytes:
        gradients = differentiate(call, self.parameters or {})
        if not gradients:
            return b""
        self.suite.differentiated += 1
        fields = b"G" + encode(gradients)
        if self.parameters is not None:
            return fields
        places = list(map(int, gradients))
        if not is_smooth(call, places):
            return fields + b"H" + encode(where_accurate(call.second_derivatives, call, places, floor=1))
        self.suite.smooth[self.name] += 1
        count = self.suite.smooth[self.name]
        return fields + b"D" + encode(2 if count == 1 or count % 4 == 2 else 1)

    def with_limits(self, *positional: object, **keywords: object) -> None:
        """Adds a case without second derivatives, whose gradients may be numbers where PyTorch's are NaN. Say why."""
        call = Call(self.function, positional, keywords)
        self.record_answer(call, b"EnG" + encode(differentiate(call, {})))

    def tails(self, *positional: object, **keywords: object) -> None:
        """Adds a case whose derivatives are held to a relative tolerance, wherever PyTorch's are that accurate."""
        call = Call(self.function, positional, keywords)
        places = [place for place, tensor in enumerate(call.tensors()) if tensor.is_floating_point()]
        first, second = (where_accurate(of, call, places, floor=0) for of in (call.gradients, call.second_derivatives))
        self.record_answer(call, b"LnG" + encode(first) + b"H" + encode(second))

    def record_answer(self, call: Call, derivatives: bytes) -> None:
        self.suite.answered[self.name] += 1
        results = leaves(self.function(*call.positional, **call.keywords))
        self.record(encode_call(call.positional, call.keywords), b"R" + encode(results) + derivatives)

    def unsupported(self, *positional: object, **keywords: object) -> None:
        """Adds a case that PyTorch answers and that wick, as docs/operators.md says, refuses."""
        self.function(*positional, **keywords)
        self.record(encode_call(positional, keywords), b"X" + encode("a documented limit of wick"))

    def record(self, arguments: bytes, outcome: bytes) -> None:
        self.suite.counts[self.name] += 1
        self.suite.data += b"N" + encode(self.name) + self.fields + b"A" + arguments + outcome + b"."


class Suite:
    """What a family's `generate(suite)` is given. Every name starts the random numbers afresh."""

    FLOATING = DTYPES[:2]
    INTEGERS = DTYPES[2:5]
    NUMBERS = DTYPES[:5]
    ALL = DTYPES[:6]

    def __init__(self) -> None:
        self.data = bytearray(MAGIC)
        self.counts: Counter[str] = Counter()
        self.answered: Counter[str] = Counter()
        self.smooth: Counter[str] = Counter()
        self.differentiated = 0

    def operator(
        self, name: str, function: Callable[..., object] | None = None, *, tolerance: float = 1, dynamic: bool = True
    ) -> Operator:
        """`function` is by default the one of that name in torch.nn.functional, torch or torch.Tensor."""
        if function is None:
            stem = name.partition(".")[0]
            home = next(home for home in (torch.nn.functional, torch, torch.Tensor) if hasattr(home, stem))
            function = getattr(home, stem)
        torch.manual_seed(zlib.crc32(name.encode()))
        fields = (b"T" + encode(float(tolerance)) if tolerance != 1 else b"") + (b"" if dynamic else b"Fn")
        return Operator(self, name, function, fields)

    def layer(
        self,
        name: str,
        make: Callable[..., Any] | None = None,
        call: Callable[..., object] = lambda module, *arguments, **keywords: module(*arguments, **keywords),
        *,
        tolerance: float = 1,
        dynamic: bool = True,
    ) -> Callable[..., Operator]:
        """`layer("Linear")(4, 3)(x)` adds a case, in eval mode. `make` is by default that class of torch.nn."""
        construct = make or getattr(torch.nn, name.partition(".")[0])
        fields = self.operator(name, construct, tolerance=tolerance, dynamic=dynamic).fields

        def build(*positional: object, **keywords: object) -> Operator:
            known = fields + b"C" + encode_call(positional, keywords)
            try:
                module = construct(*positional, **keywords).eval()
            except REFUSALS:
                return Operator(self, name, lambda *_, **__: construct(*positional, **keywords), known)
            for key, value in module.state_dict().items():
                if value.is_floating_point():
                    value.copy_(torch.randint(16 if key.endswith("running_var") else -96, 97, value.shape) / 128)
            state = b"S" + encode(dict(module.state_dict()))
            return Operator(self, name, partial(call, module), known + state, dict(module.named_parameters()))

        return build

    def tensor(self, *shape: int, dtype: torch.dtype = torch.float32, low: float = -3, high: float = 3) -> torch.Tensor:
        """Uniform from `low` to `high`, both included. Reals are multiples of 1/32, so there may be ties."""
        if dtype == torch.bool:
            return torch.randint(0, 2, shape).bool()
        steps = 32 if dtype.is_floating_point else 1
        first = math.ceil(max(low, 0) if dtype == torch.uint8 else low * steps)
        drawn = torch.randint(first, math.floor(high * steps) + 1, shape)
        return (drawn / steps if dtype.is_floating_point else drawn).to(dtype)

    def distinct(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """A tensor without ties."""
        count = math.prod(shape)
        order = torch.randperm(count).reshape(shape) - (0 if dtype == torch.uint8 else count // 2)
        return (order / 32 if dtype.is_floating_point else order).to(dtype)

    def special(self, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """A vector of the values at which arithmetic on `dtype` goes wrong."""
        if dtype == torch.bool:
            return torch.tensor([False, True])
        if dtype.is_floating_point:
            sizes = [0.0, 1e-30, 0.5, 1.0, 2.5, 100.0, 1e30, math.inf]
            return torch.tensor([*sizes, *(-size for size in sizes), math.nan], dtype=dtype)
        limits = torch.iinfo(dtype)
        return torch.tensor(
            sorted({limits.min, max(limits.min, -7), max(limits.min, -1), 0, 1, 2, limits.max}), dtype=dtype
        )

    def exact(self, name: str) -> Operator:
        """The operator of that name, computed in `f64`, for `f32` operands at which PyTorch overflows or cancels."""
        function = self.operator(name).function
        return self.operator(
            name, lambda *xs, **options: function(*(x.double() for x in xs), **options).to(xs[0].dtype)
        )

    def far(self) -> torch.Tensor:
        """A vector of `f32` in the tails of functions, and near their zeros."""
        sizes = [1e-25, 1e-12, 1e-4, 0.999, 5.0, 9.0, 17.0, 25.0, 50.0, 80.0, 1e4, 1e12, 1e25]
        return torch.tensor([*sizes, *(-size for size in sizes)])

    def far_pairs(self) -> tuple[torch.Tensor, ...]:
        """Two such vectors, which hold every pair of some of those values."""
        values = torch.tensor([1e-25, 1e-12, 0.75, 17.0, 1e12, 1e25, -1e-12, -3.0, -1e25])
        return torch.cartesian_prod(values, values).t().contiguous().unbind()


def main(families: list[str]) -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    for family in families or sorted(path.stem for path in FOLDER.glob("cases/*.py")):
        suite = Suite()
        runpy.run_path(str(FOLDER / "cases" / f"{family}.py"))["generate"](suite)
        if unanswered := sorted(suite.counts.keys() - suite.answered.keys()):
            sys.exit(f"{family}: PyTorch refuses every case of {', '.join(unanswered)}")
        (FOLDER / "data" / f"{family}.bin").write_bytes(suite.data)
        refused = suite.counts.total() - suite.answered.total()
        print(
            f"{family}: {len(suite.counts)} names, {suite.counts.total()} cases, {refused} refused, "
            f"{suite.differentiated} with gradients, {suite.smooth.total()} smooth, {len(suite.data)} B"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
