"""Convolution, pooling and interpolation, and their gradients."""

import math
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace as Attributes

import torch
import torch.nn.functional as F
from text import Recipe, Results, Setting, distinct, values, weight
from torch import Tensor, tensor

WINDOW_1D = {"stride": 1, "pad_left": 0, "pad_right": 0, "dilation": 1}
DOWN = {"stride_h": 1, "pad_top": 0, "pad_bottom": 0, "dilation_h": 1}
ACROSS = {"stride_w": 1, "pad_left": 0, "pad_right": 0, "dilation_w": 1}
CONV = {1: {"groups": 1} | WINDOW_1D, 2: {"groups": 1} | DOWN | ACROSS}
POOL = {1: {"kernel": 1} | WINDOW_1D, 2: {"kernel_h": 1} | DOWN | {"kernel_w": 1} | ACROSS}
MAXIMUM = {"ceil_mode": False}
AVERAGE = MAXIMUM | {"count_include_pad": True, "divisor_override": 0}

# Two settings each, so that no two attributes are equal in both.
WINDOWS = {
    1: [
        {"stride": 2, "pad_left": 1, "pad_right": 3, "dilation": 1},
        {"stride": 3, "pad_left": 2, "pad_right": 0, "dilation": 2},
    ],
    2: [
        {"stride_h": 2, "pad_top": 1, "pad_bottom": 0, "dilation_h": 1}
        | {"stride_w": 1, "pad_left": 2, "pad_right": 3, "dilation_w": 2},
        {"stride_h": 1, "pad_top": 0, "pad_bottom": 1, "dilation_h": 2}
        | {"stride_w": 3, "pad_left": 1, "pad_right": 0, "dilation_w": 1},
    ],
}


def each_axis(a: Attributes, name: str) -> list[Setting]:
    return [getattr(a, name)] if hasattr(a, name) else [getattr(a, f"{name}_h"), getattr(a, f"{name}_w")]


def padding(a: Attributes) -> list[int]:
    return [a.pad_left, a.pad_right, *([a.pad_top, a.pad_bottom] if hasattr(a, "pad_top") else [])]


def convolve(a: Attributes, x: Tensor, filters: Tensor, bias: Tensor | None = None) -> Tensor:
    conv = F.conv1d if x.dim() == 3 else F.conv2d
    groups = getattr(a, "groups", 1)
    return conv(F.pad(x, padding(a)), filters, bias, each_axis(a, "stride"), 0, each_axis(a, "dilation"), groups)


def convolve_transposed(a: Attributes, x: Tensor, filters: Tensor, bias: Tensor | None = None) -> Tensor:
    conv = F.conv_transpose1d if x.dim() == 3 else F.conv_transpose2d
    extra = each_axis(a, "output_padding")
    whole = conv(x, filters, bias, each_axis(a, "stride"), 0, extra, a.groups, each_axis(a, "dilation"))
    return F.pad(whole, [-amount for amount in padding(a)])


def convolve_stream(a: Attributes, history: Tensor, position: Tensor, x: Tensor, *layer: Tensor) -> list[Tensor]:
    at, ring = int(position), history.clone()
    stream = torch.cat([history.roll(-at, 2), x], 2)
    y = F.conv1d(stream, *layer, dilation=a.dilation, groups=getattr(a, "groups", 1))[..., -x.size(2) :]
    for sample in x.unbind(2):
        ring[..., at] = sample
        at = (at + 1) % ring.size(2)
    return [ring, tensor(at), y]


def pool(a: Attributes, x: Tensor, **options: bool) -> Results:
    is_average = hasattr(a, "divisor_override")
    kernel, stride, amounts = each_axis(a, "kernel"), each_axis(a, "stride"), padding(a)
    even = amounts[::2][::-1]
    if amounts[::2] != amounts[1::2]:
        x, even = F.pad(x, amounts, value=0 if is_average else -math.inf), [0] * len(even)
    if not is_average:
        largest = F.max_pool1d if len(kernel) == 1 else F.max_pool2d
        return largest(x, kernel, stride, even, each_axis(a, "dilation"), a.ceil_mode, **options)
    rest = (a.ceil_mode, a.count_include_pad, a.divisor_override or None)
    if len(kernel) == 1:
        return F.avg_pool2d(x.unsqueeze(-2), [1, *kernel], [1, *stride], [0, *even], *rest).squeeze(-2)
    return F.avg_pool2d(x, kernel, stride, even, *rest)


def pool_settings(axes: int, is_average: bool, uneven: bool = True) -> list[dict[str, Setting]]:
    if axes == 1:
        even, dilated = {"kernel": 4, "stride": 3, "pad_left": 1, "pad_right": 1}, {"dilation": 2}
        lopsided = {"pad_left": 2}
    else:
        even = {"kernel_h": 3, "stride_h": 2, "pad_top": 1, "pad_bottom": 1}
        even |= {"kernel_w": 4, "stride_w": 3, "pad_left": 2, "pad_right": 2}
        dilated, lopsided = {"dilation_h": 3, "dilation_w": 2}, {"pad_top": 0, "pad_right": 1}
    special = [{"count_include_pad": False}, {"divisor_override": 5}] if is_average else [dilated]
    return [{}, *(even | more for more in [{}, {"ceil_mode": True}, *special, *([lopsided] if uneven else [])])]


def interpolate(a: Attributes, x: Tensor) -> Tensor:
    linear = "linear" if x.dim() == 3 else "bilinear"
    mode = {"mode": ["nearest", "nearest-exact", linear, linear][a.mode], "align_corners": a.mode == 3 or None}
    scales = each_axis(a, "scale")
    if scales[0]:
        return F.interpolate(x, scale_factor=scales, recompute_scale_factor=a.recompute_scale, **mode)
    return F.interpolate(x, [a.length] if x.dim() == 3 else [a.height, a.width], **mode)


def input_gradient(forward: Callable[..., Tensor], a: Attributes, gradient: Tensor) -> Tensor:
    x = torch.zeros(*gradient.shape[: -len(a.items)], *a.items, requires_grad=True)
    return torch.autograd.grad(forward(a, x), x, gradient)[0]


def weight_gradient(a: Attributes, x: Tensor, gradient: Tensor) -> Tensor:
    filters = torch.zeros(gradient.size(1), x.size(1) // a.groups, *a.items, requires_grad=True)
    return torch.autograd.grad(convolve(a, x, filters), filters, gradient)[0]


def with_gradient(
    recipe: Recipe, name: str, forward: Callable[..., Tensor], defaults: dict[str, Setting], x: Tensor, **given: Setting
) -> None:
    recipe.operator(name, forward, **defaults)(x, **given)
    gradient = values(*forward(Attributes(**(defaults | given)), x).shape)
    add = recipe.operator(f"{name}_gradient", partial(input_gradient, forward), **defaults)
    add(gradient, items=x.shape[2:], **given)


def convolutions(recipe: Recipe) -> None:
    for axes, sizes, taps in [(1, (9,), (3,)), (2, (4, 5), (2, 3))]:
        x = values(1, 4, *sizes)
        conv = recipe.operator(f"conv{axes}d", convolve, **CONV[axes])
        extras = [{"output_padding": 1}] * 2 if axes == 1 else [{"output_padding_h": 1}, {"output_padding_w": 2}]
        defaults = CONV[axes] | {key: 0 for extra in extras for key in extra}
        transposed = recipe.operator(f"conv_transpose{axes}d", convolve_transposed, **defaults)
        conv(x, weight(3, 4, *taps))
        transposed(x, weight(4, 2, *taps))
        for window, extra in zip(WINDOWS[axes], extras, strict=True):
            conv(x, weight(4, 2, *taps), weight(4), groups=2, **window)
            transposed(x, weight(4, 1, *taps), weight(2), groups=2, **window, **extra)
    gradient = recipe.operator("conv2d_weight_gradient", weight_gradient, **CONV[2])
    for given in [{}, *({"groups": 2} | window for window in WINDOWS[2])]:
        y = convolve(Attributes(**(CONV[2] | given)), x, weight(2, 4 // given.get("groups", 1), 2, 3))
        gradient(x, values(*y.shape), items=[2, 3], **given)
    causal = recipe.operator("causal_conv1d", convolve_stream, groups=1, dilation=1)
    causal(values(1, 2, 4), tensor(3), values(1, 2, 2), weight(3, 2, 3))
    causal(values(2, 4, 8), tensor(6), values(2, 4, 3), weight(4, 2, 3), weight(4), groups=2, dilation=3)


def pools(recipe: Recipe) -> None:
    line, image = distinct(1, 2, 9), distinct(1, 1, 6, 7)
    for given in pool_settings(1, False):
        recipe.operator("max_pool1d", pool, **MAXIMUM, **POOL[1])(line, **given)
    for given in pool_settings(1, True):
        recipe.operator("avg_pool1d", pool, **AVERAGE, **POOL[1])(line, **given)
    for given in pool_settings(2, False):
        recipe.operator("max_pool2d", pool, **MAXIMUM, **POOL[2])(image, **given)
    for given in pool_settings(2, True):
        with_gradient(recipe, "avg_pool2d", pool, AVERAGE | POOL[2], image, **given)
    places = recipe.operator(
        "max_pool2d_indices", lambda a, x: pool(a, x, return_indices=True)[1], **MAXIMUM, **POOL[2]
    )
    for given in pool_settings(2, False, uneven=False):
        places(image, **given)
    for given in [{}, {"length": 4}]:
        recipe.operator("adaptive_max_pool1d", lambda a, x: F.adaptive_max_pool1d(x, a.length), length=1)(line, **given)
        recipe.operator("adaptive_avg_pool1d", lambda a, x: F.adaptive_avg_pool1d(x, a.length), length=1)(line, **given)
    plane = {"height": 1, "width": 1}
    for given in [{}, {"height": 4, "width": 3}]:
        for at, name in enumerate(["adaptive_max_pool2d", "adaptive_max_pool2d_indices"]):
            add = recipe.operator(
                name, lambda a, x, at=at: F.adaptive_max_pool2d(x, (a.height, a.width), True)[at], **plane
            )
            add(image, **given)
        with_gradient(
            recipe,
            "adaptive_avg_pool2d",
            lambda a, x: F.adaptive_avg_pool2d(x, (a.height, a.width)),
            plane,
            image,
            **given,
        )


def interpolations(recipe: Recipe) -> None:
    line = {"scale": 0.0, "length": 0}
    plane = {"scale_h": 0.0, "height": 0, "scale_w": 0.0, "width": 0}
    for name, own, x, sized, scaled in [
        ("interpolate1d", line, distinct(1, 1, 5), {"length": 8}, {"scale": 1.7}),
        ("interpolate2d", plane, distinct(1, 1, 3, 5), {"height": 4, "width": 3}, {"scale_h": 1.7, "scale_w": 0.9}),
    ]:
        defaults = {"mode": 0, "recompute_scale": False} | own
        for mode in range(4):
            for given in [sized, scaled, scaled | {"recompute_scale": True}]:
                with_gradient(recipe, name, interpolate, defaults, x, mode=mode, **given)


def add_to(recipe: Recipe) -> None:
    for family in [convolutions, pools, interpolations]:
        family(recipe)
