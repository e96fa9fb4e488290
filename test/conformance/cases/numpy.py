"""The functions of wick::np, with NumPy's answers. Only their element types are PyTorch's, as docs/numpy.md says."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import torch

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..generate import Suite

UNARY = """abs absolute negative sign square sqrt exp exp2 expm1 log log2 log10 log1p floor ceil trunc round rint sin
cos tan sinh cosh tanh arcsin arccos arctan isnan isinf isfinite logical_not"""
ARITHMETIC = "add subtract multiply divide floor_divide mod remainder fmod power maximum minimum arctan2"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
FACTORIES = {"zeros", "ones", "full", "eye", "arange", "linspace"}
BYTES = torch.tensor([0, 44, 200], dtype=torch.uint8)


def to_numpy(value: object) -> object:
    if isinstance(value, list | tuple):
        return tuple(map(to_numpy, value))
    if isinstance(value, torch.dtype):
        return torch.empty(0, dtype=value).numpy().dtype
    return value.numpy() if isinstance(value, torch.Tensor) else value


def answer(name: str, *positional: object, **keywords: object) -> list[torch.Tensor]:
    try:
        result = getattr(np, name)(*to_numpy(positional), **{key: to_numpy(value) for key, value in keywords.items()})
    except (TypeError, OverflowError, ZeroDivisionError) as error:
        raise ValueError(error) from error
    arrays = [np.array(array) for array in (result if isinstance(result, list) else [result])]
    given = [item for value in positional for item in (value if isinstance(value, list) else [value])]
    is_double = name in FACTORIES or any(getattr(item, "dtype", item) is torch.float64 for item in given)
    narrower = {"uint64": "int64"} | ({} if is_double else {"float64": "float32"})
    return [torch.from_numpy(array.astype(narrower.get(array.dtype.name, array.dtype))) for array in arrays]


def function(suite: Suite, name: str, *, dynamic: bool = False) -> Callable[..., None]:
    def call(*positional: object, **keywords: object) -> list[torch.Tensor]:
        return answer(name.partition(".")[0], *positional, **keywords)

    return suite.operator(f"np::{name}", call, dynamic=dynamic).without_gradients


def elementwise(suite: Suite) -> None:
    integers = torch.tensor([-7, -1, 0, 2, 9])
    for name in UNARY.split():
        unary = function(suite, name)
        unary(torch.cat([suite.special(torch.float64), torch.tensor([1.5, -3.7])]))
        if name != "rint":
            unary(integers)
    function(suite, "sign")(suite.special())
    function(suite, "sign")(torch.tensor([True]))
    reals = torch.tensor([-math.inf, -4, -0.0, 0.5, 3, math.nan], dtype=torch.float64)
    for name in (ARITHMETIC + " " + COMPARISONS).split():
        binary = function(suite, name)
        binary(reals[:, None], reals)
        binary(integers[:, None], torch.tensor([-2, 3]))
        if name != "arctan2":
            binary(3, torch.tensor([1, 2, 5]))
            binary(BYTES, 300)
    for name in COMPARISONS.split():
        function(suite, name)(torch.tensor([2**24, 2**24 + 1, 2**24 + 2]), 2.0**24 + 1)
    function(suite, "less")(torch.tensor([0.1, 0.2]), 0.1)
    function(suite, "equal")(torch.tensor([0.1, 0.5]), torch.tensor(0.1, dtype=torch.float64))
    function(suite, "greater")(BYTES, -1)
    function(suite, "add")(BYTES, -1)
    for exponent in [-0.5, 0.5, 3]:
        function(suite, "power")(reals, exponent)
    suite.operator("np::mod.zeros", lambda a, b: 1 / answer("mod", a, b)[0], dynamic=False).without_gradients(
        torch.tensor([[-4.0], [-0.0], [0.0], [4.0]]), torch.tensor([-2.0, 2.0])
    )
    for kind in ["and", "or", "xor"]:
        function(suite, f"logical_{kind}")(reals[:, None], integers)
        function(suite, f"bitwise_{kind}")(integers[:, None], integers)
    for x in [integers, BYTES, integers > 0, reals]:
        function(suite, "invert")(x)
    for decimals in [-1, 1]:
        function(suite, "round")(torch.tensor([15, 25, -15, 7]), decimals)
        function(suite, "round")(torch.tensor([15, 25, 0.25, -1.75]), decimals)
    for low, high in [(-1, 1), (2, -2), (None, 0.5), (math.nan, 1)]:
        function(suite, "clip")(reals, low, high)
    function(suite, "where")(integers, reals[:5], -1.5)
    function(suite, "where")(integers[:3] > -2, BYTES, 7)
    for dtype in [torch.int32, torch.bool, torch.float64]:
        function(suite, "astype")(torch.tensor([-1.5, 0, 2.7]), dtype)


def reductions(suite: Suite) -> None:
    x = suite.tensor(2, 3, 4)
    holes = torch.tensor([[1, math.nan, 5, 5], [0, 2, 2, -1]])
    for name in ["sum", "mean", "prod", "max", "min", "any", "all", "var", "std", "argmax", "argmin"]:
        reduce = function(suite, name)
        reduce(x)
        reduce(holes, axis=-1)
        reduce(x, axis=1 if name.startswith("arg") else [0, 2], keepdims=True)
        reduce(torch.zeros(0, 2), axis=0)
        if name not in {"mean", "var", "std"}:
            reduce(BYTES)
            reduce(BYTES > 0)
    for name in ["var", "std"]:
        function(suite, name)(x, axis=0, ddof=1, keepdims=False)
    for name in ["cumsum", "cumprod", "sort", "argsort"]:
        along = function(suite, name)
        along(torch.tensor([[1, math.nan, -5], [0, 2, -1]]))
        along(suite.distinct(3, 2, dtype=torch.int32), axis=0)
    function(suite, "argsort")(torch.tensor(2.0))


def factories(suite: Suite) -> None:
    for name in ["zeros", "ones"]:
        function(suite, name)([2, 3])
        function(suite, f"{name}_like")(BYTES)
    for value, dtype in [(0.5, None), (3, None), (True, None), (1.5, torch.int32), (-1, torch.uint8)]:
        function(suite, "full")([2], value, dtype=dtype)
    for value in [2.5, -1]:
        function(suite, "full_like")(BYTES, value)
    function(suite, "eye")(2)
    function(suite, "eye")(2, 3)
    for bounds in [(0, 7, 3), (5, -2, -2), (3, 1, 1), (1, 3, -1), (0, 3, 0), (0.1, 1.0, 0.3), (3.0, 1.0, 1.0)]:
        function(suite, "arange")(*bounds)
    linspace = function(suite, "linspace")
    for arguments in [(0, 1), (2, -3.5, 4), (1, 2, 1), (1, 2, 0), (1, 2, -1)]:
        linspace(*arguments)
    for arguments in [(-1, 0, 4), (-1.5, 2.5, 5), (0, 1, 50), (0, 30, 23), (7, -20, 100)]:
        linspace(*arguments, dtype=torch.int64)


def structure(suite: Suite) -> None:
    x, matrix, vector = suite.distinct(2, 3, 4), suite.distinct(3, 4), suite.distinct(4)
    calls: dict[str, list[tuple[object, ...]]] = {
        "reshape": [(x, [4, -1]), (x, [5, -1])],
        "ravel": [(x,), (vector[0],)],
        "expand_dims": [(matrix, -1), (matrix, 3)],
        "squeeze": [(x[:1, :, :1],), (x[:1, :, :1], 0), (x, 0)],
        "swapaxes": [(x, 0, -1)],
        "moveaxis": [(x, 0, -1), (x, [0, 1], [2, 0])],
        "broadcast_to": [(vector, [2, 4]), (vector, [2, -1]), (matrix, [4])],
        "tile": [(matrix, [2]), (vector, [2, 1, 2])],
        "roll": [(matrix, 5), (matrix, -1, 1), (matrix, 1, [0, 1]), (matrix, [1, 2], 1), (matrix, [1, 2], [1, 0])],
        "tril": [(x,), (matrix, -1), (vector,)],
        "triu": [(x,), (matrix, 2), (vector, 1)],
        "transpose": [(x,), (x, [1, 0, 2])],
        "flip": [(x,), (x, [0, -1])],
        "repeat": [(matrix, 2), (matrix, 2, 0), (matrix, -1)],
        "take": [(matrix, torch.tensor([11, 0])), (matrix, torch.tensor(1), 1), (matrix, torch.tensor([3]), 0)],
        "concatenate": [([matrix, matrix[:1]],), ([matrix, matrix], -1), ([matrix, torch.zeros(0)],)],
        "stack": [([vector, vector + 1],), ([matrix, matrix], -1)],
        "vstack": [([vector, matrix],), ([vector[0], vector[1]],)],
        "hstack": [([vector, vector[0]],), ([x, x[:, :1]],)],
        "split": [(matrix, 2, 1), (matrix, 3), (matrix, 2)],
        "matmul": [(x, vector), (matrix, x.transpose(1, 2)), (vector, vector)],
        "dot": [(vector, vector), (x, matrix.t()), (vector[0], matrix), (matrix, matrix)],
        "outer": [(matrix, vector)],
        "einsum": [("abc,bc->ca", x, matrix), ("bc,c", matrix, vector)],
    }
    for name, cases in calls.items():
        call = function(suite, name, dynamic=name in {"roll", "tril", "broadcast_to", "concatenate"})
        for arguments in cases:
            call(*arguments)


def generate(suite: Suite) -> None:
    with np.errstate(all="ignore"):
        for part in [elementwise, reductions, factories, structure]:
            part(suite)
