"""Quantised weights and integer layers, as docs/file-format.md describes them."""

from types import SimpleNamespace as Attributes

import fused
import spatial
import torch
import torch.nn.functional as F
from fused import ACTIVATIONS, CLAMPED, EPILOGUE, each_activation, finish
from text import Recipe, frozen, values, weight
from torch import Tensor, tensor

HADAMARD = tensor([[(-1.0) ** (row & column).bit_count() for column in range(64)] for row in range(64)]).double()
NIBBLES = tensor([-127, -96, -75, -58, -44, -31, -18, -6, 6, 18, 31, 44, 58, 75, 96, 127]).double()


def rotate(x: Tensor) -> Tensor:
    """[..., features] -> [..., blocks, 64]"""
    return F.pad(x.double(), (0, -x.size(-1) % 64)).unflatten(-1, (-1, 64)) @ HADAMARD


def rounded(x: Tensor) -> Tensor:
    assert (x.frac().abs() - 0.5).abs().min() > 2e-4, "so near to a tie, rounding may go either way"
    return x.round()


def rotated_rows(levels: Tensor, scales: Tensor, rows: int) -> Tensor:
    """[rows, blocks, 64]"""
    words = levels.long().unflatten(2, (-1, 16, 4))
    whole = words - 128 if words.size(2) == 16 else NIBBLES[torch.cat([words & 15, words >> 4], -1)]
    scaled = whole.permute(0, 3, 1, 2, 4).flatten(3) * scales.double().transpose(1, 2)[..., None]
    return scaled.flatten(0, 1)[:rows]


def widen(levels: Tensor, scales: Tensor, features: Tensor, rows: int) -> Tensor:
    return ((rotated_rows(levels, scales, rows) @ HADAMARD).flatten(1)[:, : len(features)] * features).float()


def random_blocks(bits: int, rows: int, features: int) -> list[Tensor]:
    shape = (-(-rows // 16), -(-features // 64))
    levels = torch.randint(0, 256, (*shape, 128 * bits), dtype=torch.uint8)
    scales = ((torch.rand(*shape, 16) + 0.5) / 128).bfloat16()
    return [frozen(levels), frozen(scales), frozen((torch.rand(features) - 0.5) / 32)]


def encode(block: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """The bytes [words, 4] and the scale of one block of one row."""
    if bits == 8:
        exact = (block.abs().max().float() / 127).view(torch.int32)
        scale = ((exact + 0xFFFF) & ~0xFFFF).view(torch.float32)
        return (block / scale + 128.5).floor().view(16, 4), scale
    sizes, positive = block.abs(), NIBBLES[8:]
    unit = 127 / 2.733 / sizes.square().mean().sqrt()
    tried = [
        ((sizes * (unit * stretch)).floor()[:, None] + 0.499 - positive).abs().argmin(1)
        for stretch in [0.8, 0.9, 1, 1.1]
    ]
    best = max(tried, key=lambda codes: sizes @ positive[codes] / positive[codes].norm())
    codes = torch.where(block < 0, 7 - best, 8 + best).view(8, 2, 4)
    return codes[:, 0] + 16 * codes[:, 1], sizes @ sizes / (sizes @ positive[best])


def quantize_weight(a: Attributes, matrix: Tensor, *_: Tensor) -> list[Tensor]:
    """For one block of one panel, whose weights are equally large, as are the inputs."""
    matrix = matrix.T if a.transposed else matrix
    spread = [at * 0x9E3779B97F4A7C15 % 2**64 for at in range(matrix.size(1))]
    signs = tensor([1.0 - 2 * ((each ^ each >> 32) * 0x9E3779B97F4A7C15 >> 63 & 1) for each in spread])
    levels, scales = torch.zeros(2 * a.bits, 16, 4), torch.zeros(16)
    for row, block in enumerate(rotate(matrix * signs)[:, 0]):
        levels[:, row], scales[row] = encode(block, a.bits)
    return [levels.byte().view(1, 1, -1), scales.bfloat16().view(1, 1, 16), signs / 64]


def quantized_linear(
    a: Attributes, x: Tensor, levels: Tensor, scales: Tensor, features: Tensor, *added: Tensor
) -> Tensor:
    blocks = rotate(x * features)
    if a.quantizes_input:
        steps = blocks.abs().amax(-1, keepdim=True) / 127
        blocks = rounded(blocks / steps) * steps
    return finish(a, F.linear(blocks.flatten(-2), rotated_rows(levels, scales, a.rows).flatten(1)), *added).float()


def blocks(recipe: Recipe) -> None:
    quantize = recipe.operator("quantize_weight", quantize_weight, bits=8, transposed=False)
    quantize(torch.randn(3, 50).sign() / 8)
    quantize(torch.randn(50, 3).sign() / 8, torch.ones(50), bits=4, transposed=True)
    multiply = recipe.operator("quantized_linear", quantized_linear, **EPILOGUE, rows=1, quantizes_input=False)
    look_up = recipe.operator(
        "quantized_embedding", lambda a, *operands: F.embedding(operands[3], widen(*operands[:3], a.rows)), rows=1
    )
    widened = recipe.operator(
        "widen_weight",
        lambda a, *parts: (widen(*parts, a.items[0]) if len(parts) == 3 else fused.widen(*parts)).view(a.items),
    )
    one_row = random_blocks(4, 1, 5)
    each_activation(multiply, values(2, 5), *one_row)
    look_up(*one_row, tensor([0]))
    for bits in [8, 4]:
        parts = random_blocks(bits, 18, 70)
        multiply(values(4, 70), *parts, weight(18), values(4, 18), activation=1, rows=18, **CLAMPED)
        multiply(torch.randn(3, 70), *parts, weight(18), rows=18, quantizes_input=True)
        look_up(*parts, tensor([[17], [2]]), rows=18)
        widened(*random_blocks(bits, 3, 6), items=[3, 2, 3])

    reduced = recipe.operator(
        "reduced_linear",
        lambda a, x, w, scales, *added: finish(a, F.linear(x, fused.widen(w, scales)), *added),
        **EPILOGUE,
    )
    for dtype in [torch.float16, torch.bfloat16]:
        parts = [frozen(weight(3, 6).to(dtype)), frozen(torch.zeros(0))]
        widened(*parts, items=[3, 2, 3])
        reduced(values(2, 6), *parts, weight(3), values(2, 3), activation=1, **CLAMPED)
    each_activation(reduced, values(2, 6), *parts)


def words_of(levels: Tensor) -> Tensor:
    return (levels.long() & 255).byte().flatten().view(torch.int32).view(*levels.shape[:-1], -1)


def levels_on(x: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    return ((x.double() / scale).round() + zero).clamp(0, 255)


def quantize(a: Attributes, x: Tensor, *grid: Tensor) -> list[Tensor]:
    images = x.reshape(len(x) if a.by_image else 1, -1)
    low, high = images.amin(1).clamp(max=0), images.amax(1).clamp(min=0)
    scale = (high - low) / 255
    grids = torch.stack(grid).expand(len(images), 2) if grid else torch.stack([scale, (-low / scale).round()], 1)
    return [words_of(levels_on(images, grids[:, :1], grids[:, 1:]).view(x.shape)), grids]


def quantize_filters(a: Attributes, filters: Tensor) -> list[Tensor]:
    """For filters that are whole steps, of which the largest weight has 127."""
    filters = filters if filters.dim() == 4 else (filters.T if a.transposed else filters)[..., None, None]
    steps = filters.abs().amax((1, 2, 3)) / 127
    levels = (filters / steps.view(-1, 1, 1, 1)).round().movedim(1, 3)
    return [words_of(F.pad(levels, (0, -levels.size(3) % 4))).movedim(3, 1), steps]


def grids(recipe: Recipe) -> None:
    grid = [frozen(tensor(0.125)), frozen(tensor(5.0))]
    snap = recipe.operator(
        "fake_quantize", lambda _, x, scale, zero: ((levels_on(x, scale, zero) - zero) * scale).float()
    )
    snap(torch.cat([values(12), tensor([100.0])]), *grid)
    add = recipe.operator("quantize", quantize, by_image=False)
    add(torch.randn(3, 8))
    add(torch.randn(2, 3, 4), by_image=True)
    add(values(2, 8), *grid, by_image=True)
    filters = recipe.operator("quantize_filters", quantize_filters, transposed=False, exact=False)
    levels = torch.cat([torch.full((3, 1), 127), torch.randint(-127, 128, (3, 19))], 1) / tensor([[64], [128], [32]])
    filters(levels.view(3, 5, 2, 2))
    filters(levels.T, transposed=True, exact=True)


def random_words(*shape: int) -> Tensor:
    return words_of(torch.randint(0, 256, (*shape[:-1], 4 * shape[-1])))


def integer_layer(filters: int, *rest: int) -> list[Tensor]:
    return [frozen(random_words(filters, *rest)), weight(filters), frozen((torch.rand(filters) + 0.5) / 256)]


def real_input(words: Tensor, grids: Tensor) -> Tensor:
    levels = words.view(torch.uint8).double()
    return ((levels.view(len(grids), -1) - grids[:, 1:]) * grids[:, :1]).view(levels.shape)


def real_layer(words: Tensor, bias: Tensor, scale: Tensor) -> list[Tensor]:
    levels = words.data.movedim(1, 3).flatten().view(torch.int8).view(len(words), *words.shape[2:], -1)
    return [levels.movedim(3, 1).double(), bias.double(), scale.double()]


def linear(a: Attributes, x: Tensor, *rest: Tensor) -> Tensor:
    filters, bias, scale = real_layer(*rest[:3])
    return finish(a, F.linear(real_input(x, rest[3]), filters.flatten(1)) * scale + bias, *rest[4:]).float()


def convolve(a: Attributes, x: Tensor, *rest: Tensor) -> Tensor:
    return fused.convolve_image(a, real_input(x, rest[3]), *real_layer(*rest[:3]), *rest[4:]).float()


def expanded_depthwise(a: Attributes, x: Tensor, *rest: Tensor) -> list[Tensor]:
    y = fused.expanded_depthwise(
        a, real_input(x, rest[6]), *(part.double() for part in rest[:3]), *real_layer(*rest[3:6])
    )
    if not a.quantizes_result:
        return [y.float(), torch.zeros(0, 2)]
    scale = (a.high - a.low) / 255
    grid = tensor([scale, round(-a.low / scale)])
    return [words_of(rounded(y / scale) + grid[1]), grid.expand(len(y), 2)]


def layers(recipe: Recipe) -> None:
    one, two = tensor([[1 / 128, 100]]), tensor([[1 / 128, 100], [0.005, 3]])
    add = recipe.operator("integer_linear", linear, **EPILOGUE)
    each_activation(add, random_words(2, 2), *integer_layer(3, 2, 1, 1), one)
    add(random_words(2, 3), *integer_layer(19, 3, 1, 1), one, values(2, 19), activation=1, **CLAMPED)

    conv = recipe.operator("integer_conv2d", convolve, **EPILOGUE, **spatial.CONV[2])
    each_activation(conv, random_words(1, 3, 4, 1), *integer_layer(3, 1, 2, 3), one)
    for window in spatial.WINDOWS[2]:
        conv(random_words(2, 4, 5, 2), *integer_layer(3, 2, 2, 3), two, **window)
    conv(random_words(1, 2, 3, 2), *integer_layer(5, 2, 1, 1), one, values(1, 2, 3, 5), activation=1, **CLAMPED)

    inner = {f"inner_{key}": default for key, default in EPILOGUE.items()}
    block = recipe.operator(
        "integer_expanded_depthwise", expanded_depthwise, **EPILOGUE, **spatial.CONV[2], **inner, quantizes_result=False
    )
    both = fused.image_layer(16, 1, 3, 3) + integer_layer(16, 2, 1, 1)
    block(random_words(1, 3, 4, 2), *both, one, groups=16)
    for activation in range(len(ACTIVATIONS)):
        other = (activation + 3) % len(ACTIVATIONS)
        block(random_words(1, 3, 3, 2), *both, one, activation=activation, groups=16, inner_activation=other)
    block(
        random_words(1, 3, 4, 2),
        *both,
        one,
        groups=16,
        pad_bottom=1,
        stride_w=2,
        pad_left=1,
        inner_low=0,
        inner_high=0.5,
    )
    window = {"stride_h": 2, "pad_top": 1, "pad_right": 1}
    block(random_words(2, 4, 3, 2), *both, two, groups=16, quantizes_result=True, **window, **CLAMPED)


def attention(recipe: Recipe) -> None:
    add = fused.attention_operator(
        recipe, lambda a, *operands: fused.attend_in_place(a, *(x.float() for x in operands))
    )
    add(values(4, 1, 3), values(2, 5, 3).half(), values(2, 5, 2).half(), enable_gqa=True, key_length=4, value_length=4)


def add_to(recipe: Recipe) -> None:
    for family in [blocks, grids, layers, attention]:
        family(recipe)
