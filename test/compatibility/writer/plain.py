"""The operators that are neither spatial nor fused."""

import math
from collections.abc import Callable
from types import SimpleNamespace as Attributes

import torch
import torch.nn.functional as F
from text import DTYPES, Recipe, distinct, values, weight
from torch import Tensor, tensor

FLOATING = [torch.float32, torch.float64]
INTEGERS = [torch.int32, torch.int64, torch.uint8]
NUMERIC = FLOATING + INTEGERS
ANY = [*NUMERIC, torch.bool]
ALL = 2**48  # The default of a size that takes everything.
ATTENTION = {"is_causal": False, "has_scale": False, "scale": 0.0, "enable_gqa": False}


def function(name: str) -> Callable[..., Tensor]:
    special = {"gelu_tanh": lambda x: F.gelu(x, approximate="tanh"), "prelu": lambda x, s: x.where(x > 0, x * s)}
    return special.get(name) or getattr(torch, name, None) or getattr(F, name)


def plainly(recipe: Recipe, name: str) -> Callable[..., str]:
    return recipe.operator(name, lambda _, *operands: function(name)(*operands))


def pointwise(recipe: Recipe) -> None:
    reals = """exp log sqrt rsqrt tanh sigmoid erf gelu gelu_tanh silu mish hardsigmoid hardswish floor ceil round trunc
        exp2 expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh"""
    x = tensor([-3.5, -2.5, -1, -0.5, -0.125, 0, 0.25, 0.5, 0.875, 1.5, 2.5, 4, math.nan])
    for name in reals.split():
        for dtype in FLOATING:
            plainly(recipe, name)(x.to(dtype))
    for name in ["neg", "abs", "relu", "sign"]:
        for dtype in NUMERIC:
            plainly(recipe, name)(values(7, dtype=dtype))
    for names, dtypes in [
        ("add mul maximum minimum eq ne lt le", ANY),
        ("sub floor_divide remainder fmod", NUMERIC),
        ("div atan2 clamp_min clamp_max prelu", FLOATING),
        ("bitwise_and bitwise_or bitwise_xor", [*INTEGERS, torch.bool]),
    ]:
        for name in names.split():
            for dtype in dtypes:
                a, b = values(3, 4, dtype=dtype), values(4, dtype=dtype)
                b = b if dtype == torch.bool else b.masked_fill(b == 0, 3)
                a[0, 0] = b[0]
                plainly(recipe, name)(a, b)
    for dtype in NUMERIC:
        plainly(recipe, "pow")(values(2, 4, dtype=dtype), tensor([0, 1, 2, 3], dtype=dtype))
    plainly(recipe, "pow")(values(4).abs() + 1, values(4))
    for dtype in ANY:
        plainly(recipe, "where")(values(2, 4, dtype=torch.bool), values(4, dtype=dtype), values(2, 1, dtype=dtype))
    to = recipe.operator("to", lambda a, x: x.to(a.dtype), dtype=torch.float32)
    for source in DTYPES:
        to(values(5, dtype=source))
        for target in list(DTYPES)[1:]:
            to(tensor([0, 0.7, 1, 2.6, 101.3]).to(source), dtype=target)

    wide = tensor([-30, -3, -0.5, 0, 0.25, 2, 19.5, 20.5, 1e30])
    for name in ["clamp", "hardtanh"]:
        clamp = recipe.operator(name, lambda a, x: x.clamp(a.min, a.max), min=-math.inf, max=math.inf)
        clamp(wide)
        clamp(wide, min=-1, max=0.5)
    leaky_relu = recipe.operator("leaky_relu", lambda a, x: F.leaky_relu(x, a.negative_slope), negative_slope=0.01)
    leaky_relu(wide)
    leaky_relu(wide, negative_slope=0.3)
    elu = recipe.operator(
        "elu",
        lambda a, x: torch.ops.aten.elu(x, a.alpha, a.scale, a.input_scale),
        alpha=1.0,
        scale=1.0,
        input_scale=1.0,
    )
    elu(wide)
    elu(wide, alpha=0.5, scale=1.25, input_scale=2)
    softplus = recipe.operator("softplus", lambda a, x: F.softplus(x, a.beta, a.threshold), beta=1.0, threshold=20.0)
    softplus(wide.double())
    softplus(wide, beta=0.5, threshold=0.75)


def dims_of(bits: int) -> list[int]:
    return [dim for dim in range(8) if bits >> dim & 1]


def reducing(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """With a last dimension of one element, since PyTorch takes no dimensions to mean all."""

    def reference(a: Attributes, x: Tensor) -> Tensor:
        y = reduce(a, x[..., None], [*dims_of(a.dims), x.dim()])[..., 0].to(x.dtype)
        return y if a.keepdim else y.squeeze(dims_of(a.dims))

    return reference


def reductions(recipe: Recipe) -> None:
    for name, dtypes in [
        ("sum", NUMERIC[:4]),
        ("mean", FLOATING),
        ("amax", ANY),
        ("amin", ANY),
        ("logsumexp", FLOATING),
        ("any", [torch.bool]),
        ("all", [torch.bool]),
        ("prod", NUMERIC[:4]),
    ]:
        reduce = torch.ops.prims.prod if name == "prod" else getattr(torch, name)

        def kept(_: Attributes, x: Tensor, dims: list[int], reduce: Callable[..., Tensor] = reduce) -> Tensor:
            return reduce(x, dims).reshape([1 if dim in dims else size for dim, size in enumerate(x.shape)])

        add = recipe.operator(name, reducing(kept), dims=0, keepdim=False)
        add(values(2, 3, dtype=dtypes[0]))
        add(values(2, 5, 2, dtype=dtypes[0]), dims=0b101, keepdim=True)
        for dtype in dtypes:
            add(values(2, 3, 2, dtype=dtype), dims=0b011)
    spread = reducing(lambda a, x, dims: (x.std if a.root else x.var)(dims, correction=a.correction, keepdim=True))
    var = recipe.operator("var", spread, dims=0, keepdim=False, correction=1.0, root=False)
    var(values(3))
    var(values(3, 4), dims=0b10)
    var(values(3, 4), dims=0b01, keepdim=True, correction=0.5, root=True)
    for name in ["argmax", "argmin"]:
        add = recipe.operator(name, lambda a, x, name=name: function(name)(x, a.dim, a.keepdim), dim=0, keepdim=False)
        add(distinct(3, 4))
        add(tensor([[1, 5, 5, 1], [7, 2, 2, 7]]), dim=1, keepdim=True)
    for name in ["cumsum", "cumprod", "softmax", "log_softmax"]:
        add = recipe.operator(name, lambda a, x, name=name: function(name)(x, a.dim), dim=0)
        add(values(3, 4))
        add(values(2, 5, 2).double(), dim=1)

    def top(a: Attributes, x: Tensor) -> list[Tensor]:
        return [y.narrow(a.dim, 0, a.k) for y in x.sort(dim=a.dim, descending=a.largest, stable=True)]

    topk = recipe.operator("topk", top, k=0, dim=0, largest=True)
    topk(distinct(3))
    topk(distinct(4, 3), k=2)
    topk(tensor([[3, 1, 1, 2, 1], [0, 4, 4, 0, 4]]), k=4, dim=1, largest=False)


def padded(a: Attributes, x: Tensor) -> Tensor:
    mode = ["constant", "reflect", "replicate", "circular"][a.mode]
    return F.pad(x.movedim(a.dim, -1), (a.before, a.after), mode, a.value if a.mode == 0 else None).movedim(-1, a.dim)


def layout(recipe: Recipe) -> None:
    x = distinct(3, 4, 2)
    recipe.operator("reshape", lambda a, x: x.reshape(a.items))(x, items=[2, -1, 3])
    recipe.operator("permute", lambda a, x: x.permute(a.items))(x, items=[1, 2, 0])
    recipe.operator("expand", lambda a, x: x.expand(a.items))(values(3, 1), items=[2, -1, 2])
    plainly(recipe, "detach")(values(3))
    span = {"dim": 0, "start": 0, "end": ALL, "step": 1}
    cut = recipe.operator("slice", lambda a, x: torch.ops.aten.slice(x, a.dim, a.start, a.end, a.step), **span)
    cut(x)
    cut(distinct(2, 9), dim=1, start=2, end=-1, step=3)
    paste = recipe.operator("slice_scatter", lambda a, x, y: x.slice_scatter(y, a.dim, a.start, a.end, a.step), **span)
    paste(values(3), values(3))
    paste(distinct(2, 9), values(2, 2), dim=1, start=2, end=-1, step=3)
    narrow = recipe.operator("narrow", lambda a, x: x.narrow(a.dim, a.start, a.length), dim=0, start=0, length=0)
    narrow(x)
    narrow(x, dim=1, start=-3, length=2)
    select = recipe.operator("select", lambda a, x: x.select(a.dim, a.index), dim=0, index=0)
    select(x)
    select(x, dim=1, index=-2)
    put = recipe.operator("select_scatter", lambda a, x, y: x.select_scatter(y, a.dim, a.index), dim=0, index=0)
    put(x, values(4, 2))
    put(x, values(3, 2), dim=1, index=-2)
    cat = recipe.operator("cat", lambda a, *parts: torch.cat(parts, a.dim), dim=0)
    cat(values(2, 2), values(1, 2))
    cat(values(2, 2), weight(2, 1), values(2, 3), dim=1)
    pad = recipe.operator("pad", padded, dim=0, before=0, after=0, mode=0, value=0)
    pad(x)
    for mode in range(4):
        pad(x, dim=1, before=2, after=1, mode=mode)
    pad(x, dim=2, before=-1, after=2, value=1.5)
    pad(tensor([1, 2]), before=1, value=-7)
    for name in ["tril", "triu"]:
        triangle = recipe.operator(name, lambda a, x, name=name: function(name)(x, a.diagonal), diagonal=0)
        triangle(distinct(3, 4))
        triangle(distinct(2, 3, 4), diagonal=-1)
    flip = recipe.operator("flip", lambda a, x: x.flip(dims_of(a.dims)), dims=0)
    flip(x)
    flip(x, dims=0b011)


def indexing(recipe: Recipe) -> None:
    embedding = recipe.operator("embedding", lambda _, table, at: F.embedding(at, table), padding_idx=-1)
    embedding(weight(5, 3), tensor([[4, 0], [1, 4]]))
    embedding(weight(5, 3), tensor([2, 1], dtype=torch.int32), padding_idx=1)
    x, row, places = distinct(3, 3), tensor([2, 0]), tensor([[2, 0], [1, 2]])
    for name, operands in [
        ("index_select", [row]),
        ("index_copy", [tensor([2, 0, 1]), values(3, 3)]),
        ("gather", [places]),
        ("scatter", [places, values(2, 2)]),
        ("scatter_add", [tensor([[2, 2], [2, 0]]), values(2, 2)]),
    ]:
        add = recipe.operator(name, lambda a, x, *rest, name=name: function(name)(x, a.dim, *rest), dim=0)
        add(x, *operands)
        add(x, *operands, dim=1)
    repeat = recipe.operator("repeat_indices", lambda _, counts: torch.repeat_interleave(counts), total=0)
    repeat(tensor([0, 0]))
    repeat(tensor([2, 0, 3]), total=5)


def philox_block(seed: int, offset: int, number: int) -> list[int]:
    """Philox4x32-10, as in Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"."""
    mask = 2**32 - 1
    words = [number & mask, number >> 32, offset & mask, offset >> 32 & mask]
    key = [seed & mask, seed >> 32 & mask]
    for _ in range(10):
        first, second = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ key[0], second & mask, first >> 32 ^ words[3] ^ key[1], first & mask]
        key = [key[0] + 0x9E3779B9 & mask, key[1] + 0xBB67AE85 & mask]
    return words


def philox(a: Attributes, seed: Tensor, offset: Tensor) -> Tensor:
    assert philox_block(0, 0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # The authors' test vector.
    count = math.prod(a.items)
    words = [word for number in range(count) for word in philox_block(int(seed), int(offset), number)]
    wide = [words[2 * at + 1] << 32 | words[2 * at] for at in range(count)]
    draws = {
        torch.float32: [(word >> 8) / 2**24 for word in words[:count]],
        torch.float64: [(word >> 11) / 2**53 for word in wide],
        torch.int64: [word >> 1 for word in wide],
    }
    return tensor(draws[a.dtype], dtype=a.dtype).reshape(a.items)


def factories(recipe: Recipe) -> None:
    full = recipe.operator("full", lambda a: torch.full(a.items, a.value, dtype=a.dtype), dtype=torch.float32, value=0)
    full(items=[2])
    for dtype, value in zip(ANY, [1.5, -0.1, -7, 2**60 + 1, 200, True], strict=True):
        full(dtype=dtype, value=value, items=[1, 2])
    arange = recipe.operator("arange", lambda a: torch.arange(a.count), count=0)
    arange()
    arange(count=4)
    size = recipe.operator("size", lambda a, x: tensor(x.size(a.dim)), dim=0)
    size(values(2, 3))
    size(values(2, 3), dim=1)
    to_size = recipe.operator("to_size", lambda _, x: x.reshape(()), bound=0)
    recipe.calls.fail(to_size(tensor(0)), [tensor(1)])
    recipe.calls.fail(to_size(tensor([5]), bound=5), [tensor([6])])
    expect = recipe.operator("expect", lambda _, x: [], value=0)
    recipe.calls.fail(expect(tensor(False)), [tensor(True)])
    recipe.calls.fail(expect(tensor(3), value=3), [tensor(4)])
    recipe.calls.fail(expect(tensor(0.5).double(), value=0.5), [tensor(1.0).double()])
    recipe.calls.fail(recipe.operator("check", lambda _, x: [])(tensor(True)), [tensor(False)])
    draw = recipe.operator("philox", philox, dtype=torch.float32)
    draw(tensor(7), tensor(3), items=[7, 10])
    for dtype in [torch.float64, torch.int64]:
        draw(tensor(-(2**50) - 5), tensor(2**40 + 9), dtype=dtype, items=[35])


def attend(a: Attributes, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
    scale = a.scale if a.has_scale else None
    return F.scaled_dot_product_attention(query, key, value, mask, 0, a.is_causal, scale=scale, enable_gqa=a.enable_gqa)


def batch_statistics(a: Attributes, x: Tensor, *affine: Tensor) -> list[Tensor]:
    y = F.batch_norm(x, None, None, *affine, training=True, eps=a.eps)
    return [y, x.mean((0, 2)), x.var((0, 2), correction=0)]


def layers(recipe: Recipe) -> None:
    linear = recipe.operator("linear", lambda _, *operands: F.linear(*operands))
    linear(values(2, 3, 5), weight(19, 5), weight(19))
    linear(values(5).double(), values(3, 5).double())
    plainly(recipe, "matmul")(values(2, 1, 3, 4), values(2, 4, 2))
    plainly(recipe, "matmul")(values(3, 4), weight(4, 18))
    plainly(recipe, "matmul")(values(2, 3, dtype=torch.int64), values(3, 2, dtype=torch.int64))

    attention = recipe.operator("scaled_dot_product_attention", attend, **ATTENTION)
    query, key, value = values(4, 3, 4), values(4, 5, 4), values(4, 5, 2)
    attention(query, key, value)
    attention(query, key, value, values(3, 5))
    attention(query, key, value, tensor([True, False, True, True, False]).expand(3, 5))
    attention(query, key, value, is_causal=True)
    attention(query, key[:2], value[:2], has_scale=True, scale=0.3, enable_gqa=True)

    # The variance is small, so that the default of eps shows.
    x = values(2, 4, 3) / 64
    statistics = [values(4) / 64, values(4).abs() / 4096]
    for name, reference, before, shape, items in [
        ("layer_norm", lambda a, x, *rest: F.layer_norm(x, a.items, *rest, eps=a.eps), [], (4, 3), [4, 3]),
        ("rms_norm", lambda a, x, *rest: F.rms_norm(x, a.items, *rest, eps=a.eps), [], (3,), [3]),
        ("batch_norm", lambda a, *operands: F.batch_norm(*operands, eps=a.eps), statistics, (4,), []),
        ("batch_norm_training", batch_statistics, [], (4,), []),
        ("instance_norm", lambda a, x, *rest: F.instance_norm(x, None, None, *rest, eps=a.eps), [], (4,), []),
    ]:
        norm = recipe.operator(name, reference, eps=1e-5)
        norm(x, *before, items=items)
        norm(x, *before, weight(*shape), eps=0.01, items=items)
        if name != "rms_norm":
            norm(x, *before, weight(*shape), weight(*shape), items=items)
    group_norm = recipe.operator(
        "group_norm", lambda a, x, *rest: F.group_norm(x, a.groups, *rest, eps=a.eps), eps=1e-5, groups=1
    )
    group_norm(x)
    group_norm(x, weight(4), eps=0.01)
    group_norm(x, weight(4), weight(4), groups=2)


def add_to(recipe: Recipe) -> None:
    for family in [pointwise, reductions, layout, indexing, factories, layers]:
        family(recipe)
