"""Arithmetic, type promotion, factories, reductions, shapes, slices, containers and convolution."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Suite

SHAPES = [(), (1,), (0,), (37,), (3, 5), (2, 0, 3), (2, 3, 1, 2)]
BROADCASTS = [
    ((), ()),
    ((19,), (19,)),
    ((), (2, 3)),
    ((3, 5), (5,)),
    ((3, 1), (1, 17)),
    ((2, 1, 3, 1), (2, 1, 2)),
    ((2, 3, 2), (3, 1)),
    ((0, 3), (1, 3)),
    ((2, 1), (0,)),
    ((2, 3), (2,)),
    ((0,), (2,)),
]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def unary(suite: Suite) -> None:
    for name in [
        "neg",
        "abs",
        "relu",
        "square",
        "exp",
        "log",
        "sqrt",
        "rsqrt",
        "tanh",
        "sigmoid",
        "erf",
        "silu",
        "gelu",
    ]:
        case = suite.operator(name)
        for shape in SHAPES:
            case(suite.tensor(*shape))
        for dtype in suite.ALL:
            case(suite.tensor(9, dtype=dtype, low=-20, high=20))
            special = suite.special(dtype)
            # PyTorch's own answer for gelu(inf) depends on which of its kernels runs.
            case(special[special != torch.inf] if name == "gelu" else special)
        if name == "gelu":
            for dtype, approximate in product(suite.FLOATING, ["tanh", "none", "cubic"]):
                case(suite.tensor(37, dtype=dtype, low=-8, high=8), approximate=approximate)

    for name in ["log", "sqrt", "rsqrt"]:
        suite.operator(name)(suite.tensor(19, low=0.25))

    log_sigmoid = suite.operator("log_sigmoid", torch.nn.functional.logsigmoid)
    for dtype in suite.FLOATING:
        log_sigmoid(suite.tensor(37, dtype=dtype, low=-40, high=40))

    to = suite.operator("to")
    for source, target in product(suite.ALL, [*suite.ALL, torch.float16, torch.bfloat16]):
        # A real that the target cannot hold has no defined value.
        to(suite.tensor(3, 5, dtype=source, low=0 if target == torch.uint8 else -200, high=200), target)
        if target.is_floating_point or target == torch.bool or not source.is_floating_point:
            to(suite.special(source), target)
    for half, target in product([torch.float16, torch.bfloat16], suite.FLOATING):
        to(torch.cat([suite.special(), torch.tensor([6e-8, 3e-5, 65504.0])]).to(half), target)


def binary(suite: Suite) -> None:
    tensor = suite.tensor
    for name in ["add", "sub", "mul", "div", "floor_divide", "remainder", "pow", "maximum", "minimum", *COMPARISONS]:
        case = suite.operator(name)
        for left, right in BROADCASTS:
            case(tensor(*left), tensor(*right))
        for dtype in suite.ALL:
            case(tensor(2, 5, dtype=dtype, low=-9, high=9), tensor(5, dtype=dtype, low=1))
            values = suite.special(dtype)
            others = values
            if name in ("floor_divide", "remainder") and dtype in suite.INTEGERS:
                case(values, values)
                others = values[(values != 0) & (values != -1)]  # PyTorch may trap on the lowest integer over -1.
            elif name in ("floor_divide", "remainder") and dtype.is_floating_point:
                others = values[values.abs() != 1e-30]  # PyTorch's vector and scalar loops differ on overflow.
            case(values[:, None], others)
        if name in ("add", "div", "pow", "maximum", "lt"):
            for first, second, shape in product(suite.ALL, suite.ALL, [(3,), ()]):
                if first != second:
                    case(tensor(3, dtype=first), tensor(*shape, dtype=second, low=1))
        if name in ("maximum", "minimum"):
            continue
        for dtype, number in product(suite.ALL, [True, 3, 1.5]):
            case(tensor(4, dtype=dtype, low=1), number)
            if name not in COMPARISONS:
                case(number, tensor(4, dtype=dtype, low=1))
        for wide in [-2, 300, 2**40, 0.1]:
            for dtype in [torch.float64, torch.int32, torch.uint8]:
                if name != "pow":
                    case(suite.special(dtype), wide)
        if name == "pow":
            for dtype, exponent in product([torch.float32, torch.int64], [0, 1, 2, 3, -1, -2, 0.5, -0.5, 2.0, 2.5]):
                values = suite.special(dtype)
                if exponent == -0.5 and dtype.is_floating_point:
                    # At -0 and -inf, PyTorch gives the value of `rsqrt`, but a gradient that is not that of `rsqrt`.
                    case.without_gradients(values, exponent)
                    values = values[~values.signbit()]
                if exponent == 0.5 and dtype.is_floating_point:  # The same holds for `sqrt`, to second order.
                    case.with_limits(values, exponent)
                    values = values[~values.signbit()]
                case(values, exponent)

    where = suite.operator("where")
    for mask, left, right in [
        ((), (), ()),
        ((19,), (19,), ()),
        ((3, 1), (4,), (2, 1, 1)),
        ((0,), (1,), ()),
        ((2,), (3,), ()),
    ]:
        where(tensor(*mask, dtype=torch.bool), tensor(*left), tensor(*right))
    for first, second in product(suite.ALL, suite.ALL):
        where(tensor(5, dtype=torch.bool), tensor(5, dtype=first), tensor(5, dtype=second))
    for dtype, number in product(suite.ALL, [True, 2, -torch.inf]):
        where(tensor(5, dtype=torch.bool), tensor(5, dtype=dtype), number)
        where(tensor(5, dtype=torch.bool), number, 0)
    where(tensor(3), tensor(3), tensor(3))

    fill = suite.operator("masked_fill")
    for dtype, value in product(suite.ALL, [True, 7, 2.5, -torch.inf, 300, tensor(low=0)]):
        fill(tensor(2, 5, dtype=dtype), tensor(5, dtype=torch.bool), value)
    for shape, mask in BROADCASTS:
        fill(tensor(*shape), tensor(*mask, dtype=torch.bool), -1e9)
    fill(tensor(3), tensor(3), 0.0)
    fill(tensor(3), tensor(3, dtype=torch.bool), tensor(3))


def factories(suite: Suite) -> None:
    for name in ["zeros", "ones", "full"]:
        make = suite.operator(name)
        like = suite.operator(f"{name}_like")
        for value in [(True,), (7,), (2.5,)] if name == "full" else [()]:
            for shape in [(), (0,), (2, 3), (2, -1)]:
                make(shape, *value)
            for dtype in suite.ALL:
                make((3,), *value, dtype=dtype)
                like(suite.tensor(2, 3, dtype=dtype), *value)
                like(suite.tensor(0, 3), *value, dtype=dtype)
        if name == "full":
            for dtype, number in product(suite.NUMBERS, [-1, 300, 2**40, 1e300, torch.nan, torch.inf]):
                make((2,), number, dtype=dtype)

    arange = suite.operator("arange")
    for bounds in [(0,), (5,), (-1,), (2, 9), (3, 3), (5, 2), (-4, 9, 3), (9, -4, -2), (0, 5, -1), (0, 5, 0)]:
        arange(*bounds)
    for reals in [(2.5,), (0.0, 1.0, 0.1), (1.0, -1.0, -0.3), (0.5, 4), (0, 1, 0.0), (1.0, 0.0), (0.0, torch.inf)]:
        arange(*reals)
    for dtype in suite.NUMBERS:
        arange(1, 8, 2, dtype=dtype)
    arange(0.0, 1.0, 0.1, dtype=torch.float64)


def reductions(suite: Suite) -> None:
    tensor = suite.tensor
    troubled = torch.tensor([[1, torch.nan, 3, torch.nan], [-torch.inf] * 4, [torch.inf, 0, torch.inf, -torch.inf]])
    for name in ["sum", "mean", "amax", "amin", "argmax", "argmin", "softmax", "log_softmax"]:
        case = suite.operator(name)
        takes_lists, keeps_shape = name in ("sum", "mean", "amax", "amin"), name.endswith("softmax")
        for shape in [(), (1,), (67,), (0,), (3, 0), (5, 19), (2, 3, 4)]:
            if not keeps_shape:
                case(tensor(*shape))
            for dim in sorted({0, 1, -1, -len(shape) - 2}):
                case(tensor(*shape), dim)
                if not keeps_shape:
                    case(tensor(*shape), dim, True)
        for dtype, dim in product(suite.ALL, [0, 1]):
            case(tensor(4, 5, dtype=dtype), dim)
            if dtype.is_floating_point:
                # PyTorch divides by the count of elements equal to a NaN, though its `max` shares among the NaNs.
                add = case.with_limits if name in ("amax", "amin") else case
                add(troubled.to(dtype), dim)
                add(troubled.to(dtype).repeat(1, 9), dim)
                case(tensor(3, 6, dtype=dtype) * 1000, dim)
            else:
                case(suite.special(dtype).repeat(2, 1), dim)
        if takes_lists:
            for dims, keepdim in product([[], [0, 2], [-1, 1], [1, 2], [0, 1, 2, 3], [3, 0], [1, -3]], [False, True]):
                case(tensor(2, 3, 4, 5), dims, keepdim)
        elif not keeps_shape:
            case(tensor(2, 3, 4), None, True)

    norm = suite.operator("layer_norm")
    for dtype, (shape, count) in product(
        suite.FLOATING, [((7,), 1), ((3, 37), 1), ((2, 3, 4), 2), ((0, 4), 1), ((2, 0), 1)]
    ):
        tail = shape[-count:]
        x, weight, bias = tensor(*shape, dtype=dtype), tensor(*tail, dtype=dtype), tensor(*tail, dtype=dtype)
        for affine in [(), (weight,), (None, bias), (weight, bias, 0.1)]:
            norm(x, tail, *affine)
    norm(tensor(3, 1), [1])
    norm(troubled, [4])
    norm(tensor(3, 4), [3])
    norm(tensor(3, 4), [])
    norm(tensor(3, 4), [4], tensor(1))
    norm(tensor(3, 4, dtype=torch.int64), [4])
    layer = suite.layer("LayerNorm")
    choices: list[dict[str, object]] = [{}, {"eps": 0.1}, {"elementwise_affine": False}, {"bias": False}]
    for sizes, options in product([5, (3, 5), 4], choices):
        layer(sizes, **options)(tensor(2, 3, 5))


def shapes(suite: Suite) -> None:
    tensor = suite.tensor
    for name in ["reshape", "view"]:
        case = suite.operator(name)
        for target in [[24], [-1], [4, -1], [2, 1, -1, 3], [5, -1], [-1, -1], [2, 3], [-2, 12], [0, -1]]:
            case(tensor(2, 3, 4), target)
        for empty in [[0], [-1, 3], [5, 0, 7], [0, -1], [1]]:
            case(tensor(2, 0), empty)
        case(tensor(1, 1, dtype=torch.bool), [])
        case(tensor(dtype=torch.int64), [1, -1])

    flatten, squeeze, unsqueeze, transpose, t = map(
        suite.operator, ["flatten", "squeeze", "unsqueeze", "transpose", "t"]
    )
    for shape in [(), (5,), (3, 1), (2, 0, 3), (1, 3, 1, 2)]:
        for case in [flatten, squeeze, t]:
            case(tensor(*shape))
        for dim in [0, 1, -1, -2, 4, 5]:
            for case in [flatten, squeeze, unsqueeze]:
                case(tensor(*shape), dim)
            flatten(tensor(*shape), 1, dim)
            transpose(tensor(*shape), 0, dim)
    for dims in [[0, 2], [0, 1], [0, -4], []]:
        squeeze(tensor(1, 3, 1, 2), dims)

    permute = suite.operator("permute")
    for order in [
        [0, 1, 2, 3],
        [3, 2, 1, 0],
        [0, 2, 1, 3],
        [0, 2, 3, 1],
        [-1, 0, 1, 2],
        [0, 1, 2],
        [0, 1, 1, 2],
        [0, 1, 2, 4],
    ]:
        permute(tensor(2, 3, 4, 5), order)
    permute(tensor(), [])
    permute(tensor(2, 1, 2, 1, 2, 3, 1, 2), [7, 0, 6, 1, 5, 2, 4, 3])
    expand = suite.operator("expand")
    for target in [[3, 4], [-1, 4], [2, -1, 5], [3, 0], [0, 3, 1], [4, 4], [4], [-1, 3, 2], [3, -2]]:
        expand(tensor(3, 1), target)
    for dtype in suite.ALL:
        permute(tensor(3, 2, 5, dtype=dtype), [2, 0, 1])
        transpose(tensor(19, 35, dtype=dtype), 0, 1)
        expand(tensor(dtype=dtype), [2, 3])


def slices(suite: Suite) -> None:
    tensor = suite.tensor
    cut = suite.operator("slice", torch.ops.aten.slice.Tensor)
    for start, end, step in product([None, 2, -3, 9, -9], [None, 0, 5, -1, 2**63 - 1], [1, 3]):
        cut(tensor(2, 7, 3), 1, start, end, step)
    for dim, step in [(0, 1), (-1, 2), (2, 1), (0, 0), (0, -1)]:
        cut(tensor(4, 5), dim, 1, 4, step)
    narrow, select, chunk = map(suite.operator, ["narrow", "select", "chunk"])
    for dim, start in product([0, -1], [0, 2, 4, 5, -1, -4, -6]):
        select(tensor(4, 5), dim, start)
        for length in [0, 2, -1]:
            narrow(tensor(4, 5), dim, start, length)
    select(tensor(), 0, 0)
    select(tensor(0, 2), 0, 0)
    for size, count in product([0, 1, 5, 6], [0, 1, 2, 4, 7]):
        chunk(tensor(3, size), count, -1)
    three = suite.operator("chunk.three", lambda x, dim: x.chunk(3, dim))
    for size in [0, 3, 5, 7, 9]:
        three(tensor(2, size), 1)
    three.unsupported(tensor(2, 4), 1)

    cat, stack = map(suite.operator, ["cat", "stack"])
    lists: list[list[tuple[int, ...]]] = [
        [],
        [(2, 3)],
        [(2, 3)] * 3,
        [(2, 3), (2, 5)],
        [(2, 0), (2, 4)],
        [(0,), (2, 3)],
        [(0,)] * 2,
        [()] * 2,
        [(3,), (1, 3)],
    ]
    for case in [cat, stack]:
        for parts in lists:
            for dim in [0, 1, -1, 2]:
                case([tensor(*shape) for shape in parts], dim)
        for first, second in product(suite.ALL, suite.ALL):
            case([tensor(2, dtype=first), tensor(2, dtype=second)])

    pad = suite.operator("pad")
    for mode in ["constant", "reflect", "replicate", "circular"]:
        for amounts in [
            [0, 0],
            [2, 1],
            [0, 3],
            [4, 0],
            [0, 5],
            [-1, 2],
            [2, -1],
            [-1, -1],
            [-3, -3],
            [1, 2, 2, 0],
            [1],
        ]:
            pad(tensor(2, 3, 4), amounts, mode)
        pad(tensor(1, 2, 3, 4), [1, 0, 1, 2], mode)
        pad(tensor(0, 2, 4), [1, 1], mode)
        pad(tensor(2, 2, 0), [1, 1], mode)
        pad(tensor(2, 4), [1, 1], mode, 2.0)
        for dtype in suite.NUMBERS:
            pad(tensor(2, 4, dtype=dtype), [1, 2], mode)
    pad(tensor(2, 3), [1, 1, 1, 1], "constant", -torch.inf)
    pad(tensor(2, 3, dtype=torch.int64), [1, 1], "constant", 2.5)
    pad(tensor(3), [1, 1, 1, 1])
    pad(tensor(2, 3), [1, 1], "mirror")

    tril, triu = map(suite.operator, ["tril", "triu"])
    for case in [tril, triu]:
        for shape, diagonal in product([(3,), (4, 4), (2, 3, 5), (5, 2), (0, 3)], [0, 1, -2, 9, -9]):
            case(tensor(*shape), diagonal)
        case(suite.special().repeat(3, 1))
    for dtype in suite.ALL:
        x = tensor(4, 5, dtype=dtype)
        cut(x, 1, 1, None, 2)
        narrow(x, 1, 1, 3)
        select(x, 1, -2)
        chunk(x, 2)
        tril(x)
        triu(x)

    embedding = suite.operator("embedding", torch.embedding)
    for dtype, batch in product([torch.int64, torch.int32], SHAPES):
        embedding(tensor(6, 3), tensor(*batch, dtype=dtype, low=0, high=5))
    for dtype in suite.ALL:
        embedding(tensor(6, 3, dtype=dtype), torch.tensor([5, 0]))
        embedding(tensor(6, 3), torch.tensor([1, 0], dtype=dtype))
    for index in [-1, 6, 2**40]:
        embedding(tensor(6, 3), torch.tensor([0, index]))
    embedding(tensor(6), torch.tensor([0]))
    for padding_idx in [-1, 0, 2]:
        embedding(tensor(3, 2), torch.tensor([2, 0, 2, 1]), padding_idx)
    table = suite.layer("Embedding")
    for row in [None, 0, -1, 6, -7]:
        table(6, 4, padding_idx=row)(torch.tensor([[0, 5, 2], [1, 1, 0]]))


def convolutions(suite: Suite, axes: int) -> None:
    tensor, size = suite.tensor, (9,) if axes == 1 else (5, 6)
    conv = suite.operator(f"conv{axes}d")
    windows: list[dict[str, object]] = [
        {},
        {"stride": 2},
        {"padding": 2},
        {"dilation": 2},
        {"stride": 3, "padding": 4, "dilation": 2},
        {"padding": "valid"},
        {"padding": "same"},
        {"padding": "same", "dilation": 3},
        {"padding": "same", "stride": 2},
        {"padding": "full"},
        {"dilation": 9},
        {"stride": 0},
        {"padding": -1},
    ]
    if axes == 2:
        windows.append({"stride": (2, 1), "padding": (0, 2), "dilation": (1, 2)})
    for window, taps in product(windows, [1, 2, 3]):
        conv(tensor(2, 3, *size), tensor(2, 3, *[taps] * axes), tensor(2), **window)
    kernel = (3,) if axes == 1 else (2, 3)
    for dtype, (inputs, outputs, groups) in product(
        suite.FLOATING, [(1, 1, 1), (4, 6, 2), (4, 4, 4), (2, 4, 2), (7, 17, 1), (4, 3, 2)]
    ):
        conv(
            tensor(1, inputs, *size, dtype=dtype),
            tensor(outputs, inputs // groups, *kernel, dtype=dtype),
            groups=groups,
        )
    for batch in [(3,), (0, 3), (2, 4), (1, 1, 3), ()]:
        conv(tensor(*batch, *size), tensor(2, 3, *kernel))
    conv(tensor(1, 3, *size), tensor(2, 3, *kernel), tensor(3))
    conv(tensor(1, 3, *size), tensor(2, 3, *kernel, dtype=torch.float64))
    conv(tensor(1, 2, *size[:-1], 70), tensor(3, 2, *kernel), padding=1)

    layer = suite.layer(f"Conv{axes}d")
    for mode, padding in product(["zeros", "reflect", "replicate", "circular", "wrap"], [0, 2, "same"]):
        layer(2, 3, 2, padding=padding, padding_mode=mode)(tensor(2, 2, *size))
    for window in windows:
        layer(4, 2, kernel, groups=2, bias=False, **window)(tensor(4, *size))
    layer(3, 4, 1, groups=2)(tensor(3, *size))


def containers(suite: Suite) -> None:
    nn = torch.nn

    def hold(heads: torch.nn.Module) -> torch.nn.Module:
        return nn.ModuleDict({"heads": heads})

    def call(holder: torch.nn.Module, x: torch.Tensor, key: int | str) -> object:
        return holder.heads[key](x)

    listed = suite.layer("ModuleList", lambda count: hold(nn.ModuleList(nn.Linear(3, 2) for _ in range(count))), call)
    for count, index in product([1, 11], [0, 10, -1, -11, 11]):
        listed(count)(suite.tensor(4, 3), index)
    named = suite.layer(
        "ModuleDict", lambda: hold(nn.ModuleDict({"value": nn.Linear(3, 1), "policy": nn.Linear(3, 5)})), call
    )
    for key in ["policy", "value"]:
        named()(suite.tensor(4, 3), key)


def kinks(suite: Suite) -> None:
    """Finite points that have no derivative, so that the gradient is a convention."""
    grid = torch.cartesian_prod(*[torch.tensor([-2.0, -1, 0, 0.5, 1, 2])] * 2).t()
    for name in ["pow", "maximum", "minimum", "remainder", "div"]:
        suite.operator(name)(grid[0], grid[1])
    for base in [0, 1, 2]:
        suite.operator("pow")(base, torch.tensor([-1.0, 0, 0.5, 2]))
    for name, dims in product(["amax", "amin"], [[], [0], [1]]):
        suite.operator(name)(torch.tensor([[1.0, 1, 0], [0, 1, 0]]), dims)


def tails(suite: Suite) -> None:
    far = suite.far()
    for name in ["exp", "log", "sqrt", "rsqrt", "square", "tanh", "sigmoid", "erf", "gelu", "silu"]:
        suite.operator(name).tails(far)
    # At 9, PyTorch's second derivative loses terms to rounding, in f64 too.
    suite.operator("gelu").tails(far[far.abs() != 9], approximate="tanh")
    for name in ["mul", "div", "pow"]:
        suite.operator(name).tails(*suite.far_pairs())
    for exponent in [-2, -1, 1, 1.5, 3, 20]:
        suite.operator("pow").tails(far, exponent)
    for name in ["softmax", "log_softmax"]:
        suite.operator(name).tails(torch.stack([far, torch.zeros_like(far)], 1), 1)
    for scale in [1e-12, 1e4, 1e8]:
        suite.operator("layer_norm").tails(torch.tensor([[1.0, 2, 7, -3]]) * scale, [4])


def generate(suite: Suite) -> None:
    for section in [unary, binary, factories, reductions, shapes, slices, containers, kinks, tails]:
        section(suite)
    convolutions(suite, 1)
    convolutions(suite, 2)
