"""Rounding, logarithms, trigonometry, logic, clamps, and activation functions with their layers."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Operator, Suite

FUNCTIONS = (
    "floor ceil round trunc frac sign reciprocal exp2 expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh"
)
TESTS = "isnan isinf isfinite logical_not bitwise_not nan_to_num"
ACTIVATIONS = "relu6 leaky_relu elu selu mish softplus hardtanh hardsigmoid hardswish logsigmoid"
LAYERS = "Identity Dropout ReLU ReLU6 LeakyReLU ELU SELU GELU SiLU Mish Tanh Sigmoid LogSigmoid Softplus Hardtanh"
SHAPES = [((), ()), ((3, 1), (5,)), ((2, 1, 3), (4, 1)), ((19,), ()), ((0, 3), (3,)), ((2, 3), (4,))]


def cover_unary(suite: Suite, case: Operator) -> None:
    for shape in [(), (0, 3), (2, 1, 3), (19,)]:
        case(suite.tensor(*shape))
    for dtype in suite.FLOATING:
        case(suite.special(dtype))
    for dtype in suite.ALL[1:]:
        case(suite.tensor(5, dtype=dtype))


def cover_binary(suite: Suite, case: Operator, usual: torch.dtype, **options: object) -> None:
    for a, b in SHAPES:
        case(suite.tensor(*a, dtype=usual), suite.tensor(*b, dtype=usual, low=1), **options)
    for dtype, other in zip(suite.ALL, suite.ALL[3:] + suite.ALL[:3], strict=True):
        special = suite.special(dtype)
        if dtype.is_floating_point:
            case(special[::2, None], special, **options)
        else:  # The lowest integer over -1 crashes PyTorch.
            case(special[:, None], special[(special != 0) & (special.long() != -1)], **options)
        case(suite.tensor(4, dtype=dtype), suite.tensor(4, dtype=other, low=1), **options)
        case(suite.tensor(4, dtype=dtype), torch.ones((), dtype=other), **options)


def exact_fmod(a: torch.Tensor, b: torch.Tensor | float) -> torch.Tensor:
    """PyTorch's vector loop gives NaN where a / b overflows f32, unlike its scalar loop. In f64 both are exact."""
    result = torch.fmod(a, b)
    if result.dtype != torch.float32:
        return result
    return torch.fmod(a.float().double(), torch.as_tensor(b).float().double()).float()


def signed_atan2(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """PyTorch's gradient negates `a` before promoting it, so an unsigned one wraps around."""
    return torch.atan2(a.int() if a.dtype == torch.uint8 else a, b)


def exact_hardsigmoid(x: torch.Tensor) -> torch.Tensor:
    """PyTorch's gradient has a slope of 1/6 rounded to f32, even in f64."""
    return (x + 3).clamp(0, 6) / 6 if x.dtype == torch.float64 else torch.nn.functional.hardsigmoid(x)


def arithmetic(suite: Suite) -> None:
    tensor = suite.tensor
    for name in f"{FUNCTIONS} {TESTS}".split():
        cover_unary(suite, suite.operator(name))
    for name in ["log2", "log10", "log1p", "asin", "acos"]:
        suite.operator(name)(tensor(19, low=0.125, high=0.875))
    suite.operator("round")(torch.arange(-9, 10) / 2)
    for name in ["sin", "cos", "tan"]:
        suite.operator(name)(torch.tensor([math.pi, 1e3, -54321.5, 131071.9, 131072.0, 3.0, -1e9, 3e38]))
    for name in ["sign", "bitwise_not", "floor", "isinf"]:
        for dtype in suite.INTEGERS:
            suite.operator(name)(suite.special(dtype))
    rounded = suite.operator("round.decimals")
    for decimals in [-2, 0, 1, 3]:
        for dtype in suite.FLOATING:
            rounded(tensor(9, dtype=dtype, low=-300, high=300), decimals=decimals)
    rounded(tensor(3, dtype=torch.int64), decimals=1)
    for dtype in suite.FLOATING:
        suite.operator("nan_to_num")(suite.special(dtype), nan=math.inf, posinf=math.nan, neginf=-2.0)
        suite.operator("nan_to_num")(suite.special(dtype), posinf=7.0)

    cover_binary(suite, suite.operator("atan2", signed_atan2), torch.float32)
    fmod = suite.operator("fmod", exact_fmod)
    cover_binary(suite, fmod, torch.float32)
    div = suite.operator("div.rounding")
    for mode in ["trunc", "floor", None]:
        cover_binary(suite, div, torch.int32, rounding_mode=mode)
    for dtype in suite.NUMBERS:
        for divisor in [2, 0.75, 0]:
            fmod(tensor(7, dtype=dtype, low=-9, high=9), divisor)
            div(tensor(7, dtype=dtype, low=-9, high=9), divisor, rounding_mode="trunc")
    div(tensor(3), 2, rounding_mode="nearest")
    for name in ["add.alpha", "sub.alpha"]:
        scaled = suite.operator(name)
        for dtype in suite.ALL:
            scaled(tensor(2, 3, dtype=dtype), tensor(3, dtype=dtype), alpha=2)
            scaled(tensor(3, dtype=dtype), 3, alpha=-0.5)

    lerp = suite.operator("lerp")
    for a, b in SHAPES:
        lerp(tensor(*a), tensor(*b), 0.25)
        lerp(tensor(*a), tensor(*b), tensor(*b))
    for dtype in suite.ALL[:3]:
        lerp(tensor(3, dtype=dtype), tensor(3, dtype=dtype), tensor(2, 1, dtype=dtype))
        lerp(tensor(3), tensor(3, dtype=dtype), 0.5)
        lerp(tensor(3), tensor(3), tensor(3, dtype=dtype))
        lerp(tensor(3), tensor(3), tensor(dtype=dtype))
    for weight in [0.0, 1.0]:
        lerp(torch.tensor([1e30, 1.0, math.nan]), torch.tensor([1.0, 1e30, 1.0]), weight)


def logic(suite: Suite) -> None:
    for name in ["and", "or", "xor"]:
        cover_binary(suite, suite.operator(f"logical_{name}"), torch.bool)
        cover_binary(suite, suite.operator(f"bitwise_{name}"), torch.int64)
        symbol = suite.operator(f"bitwise_{name}.symbol", getattr(operator, f"__{name}__"))
        for dtype in suite.ALL[1:]:
            for scalar in [True, 6]:
                symbol(suite.special(dtype), scalar)


def clamps(suite: Suite) -> None:
    tensor = suite.tensor
    clamp = suite.operator("clamp")
    for low, high in [(-1, 2), (None, 0.5), (1, None), (2, 1), (math.nan, 1), (0, math.nan), (None, None)]:
        clamp(suite.special(), low, high)
        for dtype in [torch.float64, torch.int32]:
            clamp(suite.special(dtype), low, high)
    for a, b in SHAPES:
        clamp(tensor(*a), -1.0, 1.0)
        clamp(tensor(*a), tensor(*b), tensor(*a))
        clamp(tensor(*a), None, tensor(*b))
    for dtype in suite.ALL:
        clamp(tensor(5, dtype=dtype), 1, 2)
        clamp(tensor(5, dtype=dtype), tensor(dtype=torch.float64), tensor(5))
        clamp(tensor(dtype=dtype), tensor(5, dtype=torch.uint8), tensor(dtype=torch.int64, low=0))
    clamp(tensor(3, dtype=torch.uint8), 300, 400)
    clamp(torch.ones(2), None, 1e39)
    clamp(tensor(3, dtype=torch.int32), 2**40, None)
    for name in ["clamp_min", "clamp_max"]:
        one_sided = suite.operator(name)
        cover_binary(suite, one_sided, torch.float32)
        for dtype in suite.NUMBERS:
            one_sided(suite.special(dtype), 1)
            one_sided(suite.special(dtype), 0.5)


def activations(suite: Suite) -> None:
    tensor = suite.tensor
    for name in ACTIVATIONS.split():
        cover_unary(suite, suite.operator(name, exact_hardsigmoid if name == "hardsigmoid" else None))
    settings: list[tuple[str, dict[str, float]]] = [
        ("leaky_relu", {"negative_slope": 0.2}),
        ("leaky_relu", {"negative_slope": -3.0}),
        ("leaky_relu", {"negative_slope": 0.0}),
        ("elu", {"alpha": 0.3}),
        ("elu", {"alpha": -2.0}),
        ("softplus", {"beta": 2.5}),
        ("softplus", {"beta": -0.5, "threshold": 1.0}),
        ("hardtanh", {"min_val": -2.5, "max_val": 1.5}),
        ("hardtanh", {"min_val": 2.0, "max_val": 1.0}),
    ]
    for name, options in settings:
        case = suite.operator(name)
        for dtype in suite.FLOATING:
            case(torch.cat([suite.special(dtype), tensor(6, dtype=dtype)]), **options)
        case(tensor(9, dtype=torch.int32), **options)

    prelu = suite.operator("prelu")
    for shape in [(), (3,), (2, 3), (2, 1), (2, 3, 5), (1, 3, 2, 4), (0, 3)]:
        for slopes in [(), (1,), (3,), (2,), (3, 1)]:
            prelu(tensor(*shape), tensor(*slopes))
    for dtype in suite.ALL[:3]:
        prelu(suite.special(dtype), tensor(1, dtype=dtype))
        prelu(tensor(3), tensor(1, dtype=dtype))

    glu = suite.operator("glu")
    for shape in [(), (6,), (3, 4), (2, 5, 4), (0, 2)]:
        for dim in [-1, 0, 1]:
            glu(tensor(*shape), dim=dim)
    for dtype in suite.ALL[:4]:
        glu(suite.special(dtype).repeat(2))

    dropout = suite.operator("dropout")
    for p, training in [(0.5, False), (0.0, True), (1.5, False), (-0.1, True)]:
        dropout(tensor(2, 3), p, training)
    dropout.unsupported(tensor(2, 3), 0.5, True)


def layers(suite: Suite) -> None:
    tensor = suite.tensor
    for name in [*LAYERS.split(), "Hardsigmoid", "Hardswish", "PReLU"]:
        plain = suite.layer(name)()
        plain(tensor(2, 3, 3))
        plain(suite.special()[suite.special().isfinite()])
    for name, keyword in [("Dropout", "p"), ("LeakyReLU", "negative_slope"), ("ELU", "alpha"), ("Softplus", "beta")]:
        for value in [0.3, 1.5]:
            suite.layer(name)(**{keyword: value})(tensor(7))
    for approximate in ["tanh", "fast"]:
        suite.layer("GELU")(approximate=approximate)(tensor(7))
    suite.layer("Softplus")(threshold=1.0)(tensor(7))
    for max_val in [2.0, -0.5]:
        suite.layer("Hardtanh")(min_val=-0.5, max_val=max_val)(tensor(7))
    for channels in [3, 4]:
        suite.layer("PReLU")(num_parameters=3)(tensor(2, channels, 5))
    for name in ["GLU", "Softmax", "LogSoftmax"]:
        for rank in range(5):
            suite.layer(name)()(tensor(*[2] * rank))
        for dim in [0, -2, 3]:
            suite.layer(name)(dim=dim)(tensor(2, 4, 3))


def kinks(suite: Suite) -> None:
    """Finite points that have no derivative, so that the gradient is a convention."""
    corners = torch.tensor([-6.0, -3, -1, -0.0, 0, 1, 3, 6, 20])
    for name in ACTIVATIONS.split():
        suite.operator(name)(corners)
    suite.operator("prelu")(corners, torch.tensor([0.25]))
    levels = torch.tensor([-1.0, 0, 1])
    for name in ["atan2", "fmod", "clamp_min", "clamp_max"]:
        suite.operator(name)(*torch.cartesian_prod(levels, levels).t())
    clamp = suite.operator("clamp")
    clamp(*torch.cartesian_prod(levels, levels, levels).t())
    clamp(torch.tensor([math.nan, math.nan]), torch.tensor([-1.0, 1]), torch.tensor([1.0, 1]))
    for low, high in [(-1, 1), (1, 1), (1, -1), (None, 0), (0, None)]:
        clamp(levels, low, high)
    suite.operator("lerp")(levels, levels.flip(0), torch.tensor([0.0, 0.5, 1]))


def tails(suite: Suite) -> None:
    for name in f"{FUNCTIONS} {ACTIVATIONS}".split():
        suite.operator(name).tails(suite.far())
    suite.operator("softplus").tails(suite.far(), beta=-2.5)
    suite.operator("atan2").tails(*suite.far_pairs())
    suite.operator("lerp").tails(*suite.far_pairs(), 1e-12)
    suite.operator("glu").tails(torch.stack([suite.far().flip(0), suite.far()], 1))


def generate(suite: Suite) -> None:
    for part in [arithmetic, logic, clamps, activations, layers, kinks, tails]:
        part(suite)
