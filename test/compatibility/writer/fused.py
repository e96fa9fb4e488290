"""The operators that the passes make, each as the PyTorch calls that it stands for."""

import math
from collections.abc import Callable
from types import SimpleNamespace as Attributes

import spatial
import torch
import torch.nn.functional as F
from plain import ALL, ATTENTION, attend, function
from text import Recipe, distinct, frozen, values, weight
from torch import Tensor, tensor

EPILOGUE = {"activation": 0, "low": -math.inf, "high": math.inf}
CLAMPED = {"low": -0.5, "high": 0.75}
ACTIVATIONS = ["clone", "tanh", "sigmoid", "silu", "gelu", "gelu_tanh", "hardswish"]
UNARY_LINKS = """neg abs relu exp log sqrt rsqrt tanh sigmoid erf gelu gelu_tanh silu expm1 sin cos mish hardsigmoid
    hardswish"""
BINARY_LINKS = "add sub mul div maximum minimum clamp_min clamp_max prelu"
LINKS = dict(enumerate(UNARY_LINKS.split())) | dict(enumerate(BINARY_LINKS.split(), 50))


# Those that came with 0.2, as functions of the sum, `low` and `high`.
LATER_ACTIVATIONS: dict[int, Callable[[Tensor, float, float], Tensor]] = {
    7: lambda y, low, high: F.mish(y.clamp(low, high)),
    8: lambda y, low, high: F.hardsigmoid(y.clamp(low, high)),
    9: lambda y, slope, _: F.leaky_relu(y, slope),
    10: lambda y, alpha, scale: scale * F.elu(y, alpha),
    11: F.softplus,
}


def finish(a: Attributes, y: Tensor, *residual: Tensor) -> Tensor:
    if a.activation in LATER_ACTIVATIONS:
        return LATER_ACTIVATIONS[a.activation](sum(residual, y), a.low, a.high)

    return function(ACTIVATIONS[a.activation])(sum(residual, y).clamp(a.low, a.high))


def each_activation(add: Callable[..., str], *operands: Tensor) -> None:
    add(*operands)
    for activation in range(1, len(ACTIVATIONS)):
        add(*operands, activation=activation)


def linear(a: Attributes, x: Tensor, matrix: Tensor, bias: Tensor, *residual: Tensor) -> Tensor:
    return finish(a, F.linear(x, matrix.T if a.inputs_first else matrix, bias), *residual)


def finish_with_side(a: Attributes, y: Tensor, *rest: Tensor) -> Tensor:
    return finish(a, y + F.conv1d(*rest[:2]), *rest[2:]) if len(rest) >= 2 else finish(a, y, *rest)


def stream(a: Attributes, *operands: Tensor) -> list[Tensor]:
    ring, position, y = spatial.convolve_stream(a, *operands[:5])
    return [ring, position, finish_with_side(a, y, *operands[5:])]


def sequences(recipe: Recipe) -> None:
    add = recipe.operator("fused_linear", linear, **EPILOGUE, inputs_first=False)
    each_activation(add, values(2, 5), weight(4, 5), weight(4))
    add(values(2, 5), weight(5, 19), weight(19), values(2, 19), activation=1, inputs_first=True, **CLAMPED)

    conv = recipe.operator(
        "fused_conv1d",
        lambda a, *operands: finish_with_side(a, spatial.convolve(a, *operands[:3]), *operands[3:]),
        **EPILOGUE,
        **spatial.WINDOW_1D,
    )
    causal = recipe.operator("fused_causal_conv1d", stream, **EPILOGUE, dilation=1)
    layer = [values(1, 2, 5), weight(3, 2, 3), weight(3)]
    ring = [values(1, 2, 7), tensor(4)]
    each_activation(conv, *layer)
    each_activation(causal, *ring, *layer)
    for window in spatial.WINDOWS[1]:
        conv(*layer, **window)
    side, residual = [values(1, 4, 5), weight(3, 4, 1)], [values(1, 3, 5)]
    for rest in [residual, side, side + residual]:
        conv(*layer, *rest, activation=1, pad_left=2, **CLAMPED)
        causal(*ring, *layer, *rest, activation=1, dilation=2, **CLAMPED)


def convolve_image(a: Attributes, x: Tensor, filters: Tensor, bias: Tensor, scale: Tensor, *residual: Tensor) -> Tensor:
    y = spatial.convolve(a, x.movedim(3, 1), filters * scale[:, None, None, None], bias)
    return finish(a, y.movedim(1, 3), *residual)


def expanded_depthwise(a: Attributes, x: Tensor, *layers: Tensor) -> Tensor:
    inner = Attributes(activation=a.inner_activation, low=a.inner_low, high=a.inner_high, **spatial.CONV[2])
    return convolve_image(a, convolve_image(inner, x, *layers[3:]), *layers[:3])


def image_layer(filters: int, *rest: int) -> list[Tensor]:
    return [weight(filters, *rest), weight(filters), frozen(torch.rand(filters) + 0.5)]


def images(recipe: Recipe) -> None:
    conv = recipe.operator("conv2d_channels_last", convolve_image, **EPILOGUE, **spatial.CONV[2])
    each_activation(conv, values(1, 3, 4, 2), *image_layer(3, 2, 2, 3))
    for window in spatial.WINDOWS[2]:
        conv(values(1, 4, 5, 4), *image_layer(4, 2, 2, 3), groups=2, **window)
    conv(values(1, 2, 3, 4), *image_layer(5, 4, 1, 1), values(1, 2, 3, 5), activation=1, **CLAMPED)
    conv(values(1, 3, 4, 16), *image_layer(16, 1, 3, 3), groups=16)

    inner = {f"inner_{key}": default for key, default in EPILOGUE.items()}
    block = recipe.operator("expanded_depthwise", expanded_depthwise, **EPILOGUE, **spatial.CONV[2], **inner)
    layers = image_layer(16, 1, 3, 3) + image_layer(16, 2, 1, 1)
    block(values(1, 3, 4, 2), *layers, groups=16)
    for activation in range(len(ACTIVATIONS)):
        other = (activation + 3) % len(ACTIVATIONS)
        block(values(1, 3, 3, 2), *layers, activation=activation, groups=16, inner_activation=other)
    block(values(1, 4, 3, 2), *layers, groups=16, stride_h=2, pad_top=1, pad_right=1, **CLAMPED)
    block(values(1, 3, 4, 2), *layers, groups=16, pad_bottom=1, stride_w=2, pad_left=1, inner_low=0, inner_high=0.5)

    for name, own in [("max_pool2d_channels_last", spatial.MAXIMUM), ("avg_pool2d_channels_last", spatial.AVERAGE)]:
        add = recipe.operator(
            name, lambda a, x: spatial.pool(a, x.movedim(3, 1)).movedim(1, 3), **own, **spatial.POOL[2]
        )
        for given in spatial.pool_settings(2, own is spatial.AVERAGE):
            add(distinct(1, 6, 7, 2), **given)


def attend_in_place(a: Attributes, *operands: Tensor) -> Tensor:
    seen = []
    for name, x in zip(["query", "key", "value"], operands, strict=False):
        first, heads = getattr(a, f"{name}_first_head"), getattr(a, f"{name}_heads")
        moved = x.movedim(-2 - getattr(a, f"{name}_shift"), -2)
        seen.append(moved[..., first : first + heads, : getattr(a, f"{name}_length", ALL), :])
    return attend(a, *seen, *operands[3:]).movedim(-2, -2 - a.result_shift)


def attention_operator(recipe: Recipe, reference: Callable[..., Tensor]) -> Callable[..., str]:
    view = {"shift": 0, "first_head": 0, "heads": ALL}
    views = {f"{name}_{key}": default for name in ["query", "key", "value"] for key, default in view.items()}
    return recipe.operator(
        "fused_attention", reference, **ATTENTION, **views, key_length=ALL, value_length=ALL, result_shift=0
    )


def attention(recipe: Recipe) -> None:
    add = attention_operator(recipe, attend_in_place)
    add(values(2, 3, 4), values(2, 5, 4), values(2, 5, 2), values(3, 5))
    shifts = {"query_shift": 1, "key_shift": 2, "value_shift": 0, "result_shift": 2}
    add(values(2, 3, 2, 2), values(4, 2, 2, 2), values(2, 2, 4, 2), is_causal=True, **shifts)
    heads = {"query_first_head": 1, "query_heads": 4, "key_first_head": 5, "key_heads": 2}
    heads |= {"value_first_head": 7, "value_heads": 1, "key_length": 2, "value_length": 2}
    shifts = {"query_shift": 1, "key_shift": 1, "value_shift": 1, "result_shift": 1}
    add(*[values(1, 3, 8, 2)] * 3, has_scale=True, scale=0.3, enable_gqa=True, **heads, **shifts)


def lstm(x: Tensor, h: Tensor, c: Tensor, *layers: Tensor) -> tuple[Tensor, ...]:
    """Without a layer for it, x is the input's share of the gates."""
    inputs = layers[2:] or (torch.eye(x.size(-1)), torch.zeros(x.size(-1)))
    return torch.lstm_cell(x, (h, c), inputs[0], layers[0], inputs[1], layers[1])


def gru(x: Tensor, h: Tensor, *layers: Tensor) -> Tensor:
    inputs = layers[2:] or (torch.eye(x.size(-1)), torch.zeros(x.size(-1)))
    return torch.gru_cell(x, h, inputs[0], layers[0], inputs[1], layers[1])


def cells(recipe: Recipe) -> None:
    update = recipe.operator("lstm_update", lambda _, gates, c: lstm(gates, c, c, torch.zeros(12, 3), torch.zeros(12)))
    update(values(2, 12), values(2, 3))
    # The state's gates are the bias of a layer without weights, which makes them the same in each row.
    update = recipe.operator("gru_update", lambda _, x, gates, h: gru(x, h, torch.zeros(9, 3), gates[0]))
    update(values(2, 9), values(1, 9).expand(2, 9), values(2, 3))
    for name, reference, gates, states in [("lstm_cell", lstm, 20, 2), ("gru_cell", gru, 15, 1)]:
        cell = recipe.operator(name, lambda _, *operands, reference=reference: reference(*operands))
        rest = [*(values(1, 5) for _ in range(states)), weight(gates, 5), weight(gates)]
        cell(values(1, gates), *rest)
        cell(values(1, 3), *rest, weight(gates, 3), weight(gates))


def run_chain(a: Attributes, *operands: Tensor) -> Tensor:
    known = list(operands)
    for link in a.items:
        number, pair = link // 10000, (known[link // 100 % 100], known[link % 100])
        known.append(function(LINKS[number])(*pair[: 1 if number < 50 else 2]))
    return known[-1]


def chains(recipe: Recipe) -> None:
    chain = recipe.operator("pointwise_chain", run_chain)
    x, y = tensor([-3.5, -1, -0.25, 0.5, 2.5]), tensor([2, -1.5, 0.5, 0.25, -3])
    for number in LINKS:
        chain(*([x] if number < 50 else [x, y]), items=[number * 10000 + (0 if number < 50 else 1)])
    chain(values(2, 3, 4), weight(3, 1), values(4), weight(), items=[520001, 510204, 70505, 500603, 540700])


def reduce_weight(a: Attributes, matrix: Tensor) -> list[Tensor]:
    """As "The scales of i8" in docs/reduced-weights.md has it."""
    matrix = matrix.T if a.transposed else matrix
    if a.dtype != torch.uint8:
        return [matrix.to(a.dtype), torch.zeros(0)]
    sizes = matrix.double().abs()
    features = (sizes / sizes.mean(1, keepdim=True)).amax(0)
    features /= features.max()
    rows = (sizes / features).amax(1) / 127
    elements = (matrix / torch.outer(rows, features)).round().to(torch.int8).view(torch.uint8)
    return [elements, torch.cat([rows, features]).float()]


def widen(elements: Tensor, scales: Tensor) -> Tensor:
    if elements.dtype != torch.uint8:
        return elements.float()
    return elements.view(torch.int8) * torch.outer(*scales.split(list(elements.shape)))


def reduced(recipe: Recipe) -> None:
    reduce = recipe.operator("reduce_weight", reduce_weight, dtype=torch.float32, transposed=False)
    multiply = recipe.operator("reduced_linear", lambda _, x, w, scales, *bias: F.linear(x, widen(w, scales), *bias))
    look_up = recipe.operator("reduced_embedding", lambda _, w, scales, at: F.embedding(at, widen(w, scales)))
    for dtype in [torch.uint8, torch.float16, torch.bfloat16]:
        reduce(torch.randn(3, 5), dtype=dtype)
        reduce(torch.randn(3, 5), dtype=dtype, transposed=True)
        parts = [frozen(part) for part in reduce_weight(Attributes(dtype=dtype, transposed=False), weight(6, 19))]
        multiply(values(2, 19), *parts)
        multiply(values(19), *parts, weight(6))
        look_up(*parts, tensor([[5], [0]]))


def add_to(recipe: Recipe) -> None:
    for family in [sequences, images, attention, cells, chains, reduced]:
        family(recipe)
