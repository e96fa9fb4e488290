"""The calls that operators.py times. operators.cpp has the same names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

REALS = (torch.float32, torch.float64)
INTEGERS = (torch.int64, torch.int32, torch.uint8)
NUMBERS = REALS + INTEGERS
ANY = (*NUMBERS, torch.bool)


@dataclass(frozen=True)
class Operand:
    """Its elements are random, from `low` up to `high`."""

    large: Sequence[int]
    small: Sequence[int]
    low: float = -3
    high: float = 3

    def make(self, dtype: torch.dtype, is_large: bool) -> Tensor:
        x = torch.rand(self.large if is_large else self.small, dtype=torch.float64)
        if dtype == torch.bool:
            return x < 0.5
        x = self.low + x * (self.high - self.low)
        return x.to(dtype) if dtype in REALS else (x * 2).ceil().long().to(dtype)


class Mask(Operand):
    def make(self, dtype: torch.dtype, is_large: bool) -> Tensor:
        return super().make(torch.bool, is_large)


class Indices(Operand):
    """Each row is a permutation."""

    def make(self, dtype: torch.dtype, is_large: bool) -> Tensor:
        return super().make(torch.float64, is_large).argsort()


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable[..., Tensor]
    operands: Sequence[Operand]
    dtypes: Sequence[torch.dtype] = REALS
    variant: str = ""


MATRIX = Operand((1024, 1024), (8, 8))
POSITIVE = Operand(MATRIX.large, MATRIX.small, 0.1)
UNIT = Operand(MATRIX.large, MATRIX.small, -0.99, 0.99)
NARROW = Operand((300000, 3), (16, 3))
ROW = Operand((1024,), (8,))
POSITIONS = Indices(ROW.large, ROW.small)
PLACES = Indices(MATRIX.large, MATRIX.small)
SIGNAL = Operand((8, 64, 2000), (1, 4, 16))
IMAGE = Operand((4, 64, 56, 56), (2, 4, 6, 6))
CHANNELS = Operand((64,), (4,), 0.5)


def named(names: str, *operands: Operand, dtypes: Sequence[torch.dtype] = REALS) -> Iterator[Case]:
    for name in names.split():
        yield Case(name, getattr(torch, name, None) or getattr(F, name), operands, dtypes)


def along(names: str, dtypes: Sequence[torch.dtype], whole: bool = True, near: float | None = None) -> Iterator[Case]:
    """`near` keeps a long product in range."""
    wide, narrow = (x if near is None else Operand(x.large, x.small, near, 2 - near) for x in (MATRIX, NARROW))
    for name in names.split():
        function = getattr(torch, name)
        if whole:
            yield Case(f"{name}.all", function, [wide], dtypes)
        for axis, dim in (("first", 0), ("last", -1)):
            yield Case(f"{name}.{axis}", partial(function, dim=dim), [wide], dtypes)
            yield Case(f"{name}.{axis}", partial(function, dim=dim), [narrow], dtypes, "narrow")


def pointwise() -> Iterator[Case]:
    yield from named("neg abs relu sign", MATRIX, dtypes=NUMBERS)
    yield from named("floor ceil round trunc exp exp2 expm1 sin cos tan atan sinh cosh tanh sigmoid erf", MATRIX)
    yield from named("gelu silu mish hardsigmoid hardswish hardtanh leaky_relu elu softplus nan_to_num isnan", MATRIX)
    yield from named("log log2 log10 log1p sqrt rsqrt", POSITIVE)
    yield from named("asin acos", UNIT)
    yield from named("add sub mul maximum minimum eq ne lt le", MATRIX, MATRIX, dtypes=NUMBERS)
    yield from named("floor_divide remainder fmod", MATRIX, POSITIVE, dtypes=NUMBERS)
    yield from named("div atan2", MATRIX, POSITIVE)
    yield from named("pow", POSITIVE, POSITIVE, dtypes=NUMBERS)
    yield from named("prelu", MATRIX, ROW)
    yield from named("bitwise_and bitwise_or bitwise_xor", MATRIX, MATRIX, dtypes=(*INTEGERS, torch.bool))
    yield Case("add", torch.add, [MATRIX, ROW], REALS, "row")
    yield Case("mul", torch.mul, [NARROW, Operand((3,), (3,))], REALS, "narrow")
    yield Case("gelu_tanh", partial(F.gelu, approximate="tanh"), [MATRIX])
    yield Case("square", lambda x: x.pow(2), [MATRIX])
    yield Case("clamp", lambda x: x.clamp(0, 1), [MATRIX], NUMBERS)
    yield Case("lerp", lambda a, b: a.lerp(b, 0.3), [MATRIX, MATRIX])
    yield Case("where", torch.where, [Mask(MATRIX.large, MATRIX.small), MATRIX, MATRIX], ANY)
    for name, dtype in zip(("f32", "f64", "i64", "i32", "bool"), (*NUMBERS[:4], torch.bool), strict=True):
        yield Case(f"to_{name}", partial(Tensor.to, dtype=dtype), [MATRIX], [other for other in ANY if other != dtype])


def reductions() -> Iterator[Case]:
    yield from along("sum amax", ANY)
    yield from along("argmax", NUMBERS)
    yield from along("mean amin argmin", REALS)
    yield from along("prod", REALS, near=0.999)
    yield from along("any all", [torch.bool])
    yield from along("var logsumexp softmax log_softmax", REALS, whole=False)
    yield from along("cumsum", (*REALS, torch.int64), whole=False)
    yield from along("cumprod", REALS, whole=False, near=0.999)
    yield Case("sort", lambda x: x.sort(stable=True).values, [Operand((256, 1024), MATRIX.small, -1e6, 1e6)], ANY[:4])
    yield Case("sort", lambda x: x.sort(stable=True).values, [Operand((500000,), (64,), -1e6, 1e6)], ANY[:4], "long")
    yield Case("topk", lambda x: x.topk(5).values, [Operand(MATRIX.large, MATRIX.small, -1e6, 1e6)], ANY[:4])


def layout() -> Iterator[Case]:
    """PyTorch's views are made contiguous, as wick's results are."""
    moved = (torch.float32, torch.int64, torch.uint8)
    yield from named("tril triu", MATRIX, dtypes=moved)
    yield Case("embedding", F.embedding, [POSITIONS, MATRIX])
    yield Case("transpose", lambda x: x.t().contiguous(), [MATRIX], moved)
    yield Case("expand", lambda x: x.expand(x.shape[1], -1).contiguous(), [Operand((1, 1024), (1, 8))], moved)
    yield Case("slice", lambda x: x[:, ::2].contiguous(), [MATRIX], moved)
    yield Case("flip", lambda x: x.flip(1), [MATRIX], moved)
    yield Case("cat", lambda *x: torch.cat(x, 1), [MATRIX, MATRIX], moved)
    yield Case("cat", lambda *x: torch.cat(x, 1), [NARROW, NARROW], moved, "narrow")
    yield Case("pad", lambda x: F.pad(x, (1, 2, 1, 2)), [IMAGE], moved)
    yield Case("index_select", lambda x, at: x.index_select(1, at), [MATRIX, POSITIONS], moved)
    yield Case("index_copy", lambda x, at, y: x.index_copy(0, at, y), [MATRIX, POSITIONS, MATRIX], moved)
    yield Case("gather", lambda x, at: x.gather(1, at), [MATRIX, PLACES], moved)
    yield Case("scatter", lambda x, at, y: x.scatter(1, at, y), [MATRIX, PLACES, MATRIX], moved)
    yield Case("scatter_add", lambda x, at, y: x.scatter_add(1, at, y), [MATRIX, PLACES, MATRIX], moved)


def layers() -> Iterator[Case]:
    square, heads = Operand((384, 384), (8, 8)), Operand((2, 6, 256, 64), (1, 2, 4, 8))
    plane = Operand((1, *IMAGE.large[1:]), IMAGE.small)
    yield from named("matmul", square, square, dtypes=NUMBERS[:4])
    yield Case("linear", F.linear, [square, square, Operand((384,), (8,))])
    yield Case("attention", F.scaled_dot_product_attention, [heads] * 3)
    yield Case("cross_entropy", F.cross_entropy, [MATRIX, POSITIONS])
    yield Case("layer_norm", lambda x, *affine: F.layer_norm(x, x.shape[1:], *affine), [MATRIX, ROW, ROW])
    yield Case("rms_norm", lambda x, weight: F.rms_norm(x, x.shape[1:], weight), [MATRIX, ROW])
    yield Case("group_norm", lambda x, *affine: F.group_norm(x, 2, *affine), [IMAGE, CHANNELS, CHANNELS])
    yield Case("instance_norm", F.instance_norm, [IMAGE])
    yield Case("batch_norm", lambda x, a, b: F.batch_norm(x, a.detach(), b.detach()), [IMAGE, CHANNELS, CHANNELS])
    for variant, operands in {"": [IMAGE, CHANNELS, CHANNELS], "flat": [MATRIX, ROW, ROW]}.items():
        yield Case(
            "batch_norm_training",
            lambda x, *affine: F.batch_norm(x, None, None, *affine, True),
            operands,
            REALS,
            variant,
        )

    def filters(*taps: int, depthwise: bool = False) -> Operand:
        return Operand((64, 1 if depthwise else 64, *taps), (4, 1 if depthwise else 4, *taps))

    yield Case("conv1d", partial(F.conv1d, padding=1), [Operand((2, 64, 2000), SIGNAL.small), filters(3)])
    yield Case("conv2d", partial(F.conv2d, padding=1), [plane, filters(3, 3)])
    yield Case(
        "conv2d_depthwise",
        lambda x, w: F.conv2d(x, w, padding=1, groups=len(w)),
        [plane, filters(3, 3, depthwise=True)],
    )
    yield Case(
        "conv_transpose1d",
        partial(F.conv_transpose1d, stride=2, padding=1),
        [Operand((2, 64, 2000), SIGNAL.small), filters(4)],
    )
    yield Case("conv_transpose2d", partial(F.conv_transpose2d, stride=2, padding=1), [plane, filters(4, 4)])
    yield Case(
        "conv_transpose2d_depthwise",
        lambda x, w: F.conv_transpose2d(x, w, stride=2, padding=1, groups=len(w)),
        [plane, filters(4, 4, depthwise=True)],
    )
    yield Case("max_pool1d", lambda x: F.max_pool1d(x, 4), [SIGNAL])
    yield Case("avg_pool1d", lambda x: F.avg_pool1d(x, 4), [SIGNAL])
    yield Case("max_pool2d", lambda x: F.max_pool2d(x, 3, 2, 1), [IMAGE])
    yield Case("avg_pool2d", lambda x: F.avg_pool2d(x, 2), [IMAGE])
    yield Case("adaptive_max_pool2d", lambda x: F.adaptive_max_pool2d(x, 3), [IMAGE])
    yield Case("adaptive_avg_pool2d", lambda x: F.adaptive_avg_pool2d(x, 3), [IMAGE])
    yield Case("nearest", partial(F.interpolate, scale_factor=2), [plane])
    yield Case("bilinear", partial(F.interpolate, scale_factor=2, mode="bilinear"), [plane])


CASES = [*pointwise(), *reductions(), *layout(), *layers()]
