"""Transposed and streaming convolution, pooling, interpolation, and the norms over channels."""

from __future__ import annotations

import itertools
import math
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.nn import functional

if TYPE_CHECKING:
    from ..generate import Suite


def transposed_convolutions(suite: Suite) -> None:
    tensor = suite.tensor
    one = suite.operator("conv_transpose1d")
    for taps, stride, padding, dilation in itertools.product((1, 2, 5), (1, 3), (0, 2), (1, 2)):
        extra = max(stride, dilation) - 1
        one(tensor(2, 3, 4), tensor(3, 2, taps), tensor(2), stride, padding, extra, 1, dilation)
    for dtype in suite.FLOATING:
        for shape in [(4, 5), (1, 4, 1), (0, 4, 5), (2, 4, 19), (1, 4, 0), (1, 3, 5), (5,)]:
            one(tensor(*shape, dtype=dtype), tensor(4, 3, 3, dtype=dtype), tensor(6, dtype=dtype), 2, 1, 0, 2, 1)
    one(tensor(1, 2, 261), tensor(2, 1, 3), None, 2, 0, 1, 1, 1)
    one(tensor(1, 390, 2), tensor(390, 2, 2), None, 1, 0, 0, 1, 1)
    one(tensor(1, 3, 5), tensor(3, 11, 5), tensor(11), 2, 0, 0, 1, 1)
    for window in [
        (2, 0, 2, 1, 1),
        (2, 0, -1, 1, 1),
        (0, 0, 0, 1, 1),
        (1, -1, 0, 1, 1),
        (1, 0, 0, 3, 1),
        (1, 0, 0, 1, 0),
    ]:
        one(tensor(1, 2, 5), tensor(2, 1, 3), None, *window)
    one(tensor(1, 2, 5), tensor(2, 1, 3), tensor(2), 1, 0, 0, 1, 1)
    one(tensor(1, 2, 5), tensor(2, 1, 3, dtype=torch.float64), None, 1, 0, 0, 1, 1)

    two = suite.operator("conv_transpose2d")
    for dtype, groups in itertools.product(suite.FLOATING, (1, 2, 4)):
        for kernel, *windows in [
            ((2, 2), 2, 0, 0, 1),
            ((3, 3), 2, 1, 1, 1),
            ((1, 4), (1, 3), (0, 2), (0, 2), 1),
            ((3, 2), (2, 1), (2, 0), (0, 1), (2, 3)),
        ]:
            x, weight = tensor(2, 4, 3, 2, dtype=dtype), tensor(4, 1, *kernel, dtype=dtype)
            two(x, weight, tensor(groups, dtype=dtype), *windows[:3], groups, windows[3])
    for shape in [(2, 3, 5), (1, 2, 17, 19), (0, 2, 3, 3), (1, 2, 0, 3), (1, 3, 3, 3), (2, 3)]:
        two(tensor(*shape), tensor(2, 1, 3, 2), None, (1, 2), (1, 0), 0, 1, 1)
    two(tensor(1, 2, 1, 1), tensor(2, 1, 2, 2), None, 1, 2, 0, 1, 1)

    for axes in (1, 2):
        layer = suite.layer(f"ConvTranspose{axes}d")
        sizes = (3, 4)[:axes]
        layer(2, 3, 2)(tensor(2, *sizes))
        layer(4, 2, 3, stride=2, padding=1, output_padding=1, groups=2, bias=False, dilation=2)(tensor(2, 4, *sizes))
        layer(3, 2, 3, groups=2)(tensor(1, 3, *sizes))
        for wanted in [(7, 9), (8, 10), (6, 9), (9, 9)]:
            layer(2, 1, 3, stride=2)(tensor(1, 2, *sizes), output_size=wanted[:axes])
        layer(2, 1, 3, stride=2)(tensor(1, 2, *sizes), output_size=(1, 1, *(8, 9)[:axes]))
        layer(2, 1, 3, stride=2)(tensor(1, 2, *sizes), output_size=(8,) * (axes + 1))


def padded_convolutions(suite: Suite) -> None:
    for axes in (1, 2):
        layer = suite.layer(f"Conv{axes}d.padding")
        sizes = (5, 4)[:axes]
        for mode in ("zeros", "reflect", "replicate", "circular"):
            layer(2, 1, 4, padding="same", padding_mode=mode)(suite.tensor(2, 2, *sizes))
            layer(2, 1, 2, padding="same", dilation=3, padding_mode=mode)(suite.tensor(2, *sizes))
            layer(2, 1, 3, padding="valid", padding_mode=mode)(suite.tensor(1, 2, *sizes))
            layer(2, 1, 3, stride=2, padding=(2, 1)[:axes], padding_mode=mode)(suite.tensor(1, 2, *sizes))
            layer(2, 1, 3, stride=2, padding="same", padding_mode=mode)(suite.tensor(1, 2, *sizes))

    def make(*positional: int, batch: int = 1, **keywords: object) -> torch.nn.Module:
        return torch.nn.Conv1d(*positional, **keywords)

    def stream(conv: torch.nn.Conv1d, first: torch.Tensor, second: torch.Tensor) -> object:
        reach = (conv.kernel_size[0] - 1) * conv.dilation[0]
        return conv(functional.pad(torch.cat([first, second], -1), (reach, 0)))

    causal = suite.layer("CausalConv1d", make, stream)
    for taps, dilation, (first, second) in itertools.product((1, 2, 3), (1, 9), ((0, 5), (7, 1), (19, 35))):
        causal(2, 3, taps, dilation=dilation)(suite.tensor(1, 2, first), suite.tensor(1, 2, second))
    causal(4, 2, 3, groups=2, bias=False, batch=2)(suite.tensor(2, 4, 5), suite.tensor(2, 4, 3))
    causal(2, 2, 3)(suite.tensor(2, 5), suite.tensor(2, 3))
    causal(2, 2, 3)(suite.tensor(1, 3, 5), suite.tensor(1, 3, 3))


def pools(suite: Suite) -> None:
    tensor = suite.tensor
    for name, axes in itertools.product(("max_pool", "avg_pool"), (1, 2)):
        pool = suite.operator(f"{name}{axes}d")
        variant: dict[str, Any] = {"dilation": 2} if name == "max_pool" else {"count_include_pad": False}
        windows: list[tuple[object, ...]] = [(1, 2, 0), (2, 1, 1), (3, 2, 1), (3, 3, 1), (4, 3, 0), (5, 4, 2)]
        if axes == 2:
            windows += [((1, 3), (2, 1), (0, 1)), ((4, 2), (1, 3), (2, 0))]
        for (kernel, stride, padding), ceil_mode, more in itertools.product(windows, (False, True), ({}, variant)):
            x = tensor(1, 2, *(5, 8)[-axes:], dtype=suite.FLOATING[ceil_mode and padding == 2])
            pool(x, kernel, stride=stride, padding=padding, ceil_mode=ceil_mode, **more)
        for stride in (1, 2, 3):
            pool(tensor(1, *(3, 53)[-axes:]), 3, stride=stride, padding=1)
        for dtype in suite.ALL:
            pool(tensor(2, *(4, 7)[-axes:], dtype=dtype, low=-3, high=3), 3, stride=2, padding=1, ceil_mode=True)
        for dtype in suite.FLOATING:
            pool(suite.special(dtype).reshape(*[1] * axes, -1), (1, 2)[-axes:], stride=1)
        for leading in [(0, 2), (2, 0), (0,), (), (1, 1, 1)]:
            pool(tensor(*leading, *[4] * axes), 2)
        for size in (0, 1, 2):
            pool(tensor(1, 1, *[size] * axes), 3, stride=2, ceil_mode=True)
            pool(tensor(1, 1, *[size] * axes), 2, stride=1, padding=1, **variant)
        pool(tensor(1, 2, *[5] * axes), 2, stride=5000, padding=1)
        for kernel, stride, padding in [(0, 1, 0), (2, 0, 0), (2, 1, -1), (3, 1, 2), (6, 1, 0)]:
            pool(tensor(1, 1, *[5] * axes), kernel, stride=stride, padding=padding)
        if name == "avg_pool" and axes == 2:
            for divisor, dtype in itertools.product((0, 1, -1, 7), (torch.float32, torch.int64)):
                pool(tensor(2, 5, 4, dtype=dtype), 3, stride=2, padding=1, ceil_mode=True, divisor_override=divisor)

        layer = suite.layer(f"{name[:3].title()}Pool{axes}d")
        layer(2)(tensor(2, *[5] * axes))
        layer(3, stride=2, padding=1, ceil_mode=True, **variant)(tensor(2, 2, *[6] * axes))
        if name == "avg_pool" and axes == 2:
            layer((2, 3), divisor_override=5)(tensor(1, 4, 6))


def adaptive_pools(suite: Suite) -> None:
    tensor = suite.tensor
    for kind, axes in itertools.product(("max", "avg"), (1, 2)):
        pool = suite.operator(f"adaptive_{kind}_pool{axes}d")
        sizes: list[object] = [1, 2, 3, 7, 9] if axes == 1 else [1, 3, (2, 9), (5, 1), (None, 2), (3, None)]
        for size, dtype in itertools.product(sizes, suite.FLOATING):
            pool(tensor(1, 2, *(5, 7)[-axes:], dtype=dtype), size)
        for shape in [(17, 3, 4), (0, 2, 3, 4), (2, 3, 0), (3, 4), (1, 1, 1, 3, 4)]:
            pool(tensor(*shape[:-2], *shape[-axes:]), 2)
        pool(tensor(2, *(7, 37)[-axes:]), 1)
        pool(tensor(2, *[3] * axes), 0)
        pool(tensor(2, *[3] * axes), -1)
        pool(tensor(2, *[3] * axes, dtype=torch.int32), 2)
        pool(suite.special().reshape(*[1] * axes, -1), (1, 17)[-axes:])
        layer = suite.layer(f"Adaptive{kind.title()}Pool{axes}d")
        for size in sizes[::2]:
            layer(size)(tensor(2, 2, *(4, 5)[-axes:]))


def interpolations(suite: Suite) -> None:
    tensor = suite.tensor
    interpolate = suite.operator("interpolate")

    def on_edge(x: torch.Tensor, **options: object) -> None:
        """PyTorch's backward kernels round coordinates their own way, and can miss the elements that it has read."""
        function = partial(torch.nn.functional.interpolate, **options)
        backward = torch.autograd.functional.jacobian(function, x).reshape(-1, x.numel())
        forward = torch.stack([function(unit.view_as(x)).flatten() for unit in torch.eye(x.numel())], 1)
        (interpolate if torch.allclose(backward, forward, atol=1e-4) else interpolate.without_gradients)(x, **options)

    for axes, linear in ((1, "linear"), (2, "bilinear")):
        modes: list[dict[str, Any]] = [
            {},
            {"mode": "nearest-exact"},
            {"mode": linear},
            {"mode": linear, "align_corners": True},
        ]
        for mode in modes:
            shape = (1, 2, 10) if axes == 1 else (1, 1, 3, 4)
            for size in (1, 4, 7):
                interpolate(tensor(*shape), size=size, **mode)
            # Some factors leave a size as it is, or double it, and still move the coordinates.
            for factor in (0.2, 0.7, 1.05, 1.5, 2.0, 2.05):
                (on_edge if factor > 1 else interpolate)(tensor(*shape), scale_factor=factor, **mode)
            interpolate(tensor(*shape), scale_factor=1.77, recompute_scale_factor=True, **mode)
            interpolate(tensor(*shape, dtype=torch.float64), scale_factor=1.3, **mode)
            interpolate(tensor(0, *shape[1:]), size=3, **mode)
            interpolate(tensor(2, 2, *[1] * axes), size=3, **mode)
            on_edge(tensor(1, 1, *(3, 6)[-axes:]), scale_factor=(1.3, 22.5)[-axes:], **mode)
            # Coordinates that fall between two elements, where the rounding decides.
            for length, size in ((2, 41), (14, 49), (26, 39), (6, 141), (82, 41)):
                on_edge(tensor(1, 1, *(2, length)[-axes:]), size=(1, size)[-axes:], **mode)
            interpolate(
                torch.tensor([1, math.inf, 2, 3, math.nan]).reshape(1, *[1] * axes, -1), size=(1, 8)[-axes:], **mode
            )
        x = tensor(1, 2, *[3] * axes)
        for dtype in (torch.uint8, torch.int64, torch.bool):
            interpolate(tensor(*x.shape, dtype=dtype), size=5)
        interpolate(tensor(1, 0, *[3] * axes), size=2)
        interpolate(tensor(1, 1, *[0] * axes), size=2)
        interpolate(x)
        interpolate(x, size=2, scale_factor=2.0)
        interpolate(x, size=0)
        interpolate(x, size=(2,) * (axes + 1))
        interpolate(x, scale_factor=-1.0)
        interpolate(x, scale_factor=0.0)
        interpolate(x, size=2, align_corners=False)
        interpolate(x, size=2, recompute_scale_factor=True)
        interpolate(x, size=2, mode="bilinear" if axes == 1 else "linear")
        interpolate.unsupported(x, size=2, mode="area")
    interpolate(tensor(3, 4), size=2)
    interpolate.unsupported(tensor(1, 1, 2, 2, dtype=torch.uint8), size=3, mode="bilinear")

    layer = suite.layer("Upsample")
    layer(scale_factor=2.0)(tensor(1, 2, 5))
    layer(scale_factor=2.0, mode="bilinear")(tensor(1, 2, 3, 2))
    layer(size=(4, 3), mode="bilinear", align_corners=True)(tensor(2, 1, 3, 5))
    layer(scale_factor=(1.5, 0.7), mode="nearest-exact", recompute_scale_factor=True)(tensor(1, 1, 3, 5))
    layer(size=3, mode="linear")(tensor(1, 1, 3, 5))


def norms(suite: Suite) -> None:
    tensor = suite.tensor
    shapes = [(3, 4), (2, 4, 5), (1, 4, 19), (2, 4, 3, 2), (0, 4, 3), (2, 4, 0), (4,), (2, 3, 5)]

    def affine(dtype: torch.dtype) -> list[tuple[torch.Tensor | None, ...]]:
        weight, bias = tensor(4, dtype=dtype), tensor(4, dtype=dtype)
        return [(weight, bias), (None, None), (weight, None), (None, bias)]

    # These two take their arguments in ATen's order.
    def batch_norm(x: torch.Tensor, *given: torch.Tensor | None, measures: bool, eps: float = 1e-5) -> object:
        return functional.batch_norm(x, *given[2:], *given[:2], measures, eps=eps)

    def instance_norm(x: torch.Tensor, *given: torch.Tensor | None, measures: bool, eps: float = 1e-5) -> object:
        return functional.instance_norm(x, *given[2:], *given[:2], measures, eps=eps)

    for function in (batch_norm, instance_norm):
        norm = suite.operator(function.__name__, function)
        for dtype in suite.FLOATING:
            running = (tensor(4, dtype=dtype), tensor(4, dtype=dtype, low=0.25))
            for shape in [shape for shape in shapes if len(shape) > 1 and shape[1] == 4]:
                if function is instance_norm and shape[0] == 0:
                    # PyTorch trips over repeating a weight zero times, where wick gives the empty result.
                    norm(tensor(*shape, dtype=dtype), None, None, None, None, measures=True)
                    continue
                norm(tensor(*shape, dtype=dtype), *affine(dtype)[0], *running, measures=False)
                norm(tensor(*shape, dtype=dtype), *affine(dtype)[0], None, None, measures=True)
            for pair in affine(dtype):
                norm(tensor(2, 4, 3, dtype=dtype), *pair, *running, measures=False, eps=0.5)
                norm(tensor(2, 4, 3, dtype=dtype), *pair, None, None, measures=True, eps=0.5)
        norm(tensor(2, 3, 5), *affine(torch.float32)[0], None, None, measures=True)
        norm(tensor(2, 3, 5), None, None, tensor(3), tensor(4), measures=False)
        norm(tensor(1, 4, 1), None, None, None, None, measures=True)
        norm(tensor(2, 4, 3), None, None, None, None, measures=False)
        norm(tensor(2, 4, 3, dtype=torch.int64), None, None, None, None, measures=True)
        norm(tensor(2, 4, 3), *affine(torch.float64)[0], None, None, measures=True)
        norm.unsupported(tensor(2, 4, 3), None, None, tensor(4), tensor(4, low=1), measures=True)

    group_norm = suite.operator("group_norm", torch.group_norm)
    for dtype in suite.FLOATING:
        for shape, groups in itertools.product(shapes, (1, 2)):
            group_norm(tensor(*shape, dtype=dtype), groups, *affine(dtype)[0], eps=0.01)
        for pair in affine(dtype):
            group_norm(tensor(2, 4, 3, dtype=dtype), 4, *pair)
    for groups in (-1, 3, 8):
        group_norm(tensor(2, 4, 3), groups)
    group_norm(tensor(2, 4, 3, dtype=torch.int32), 2)

    rms_norm = suite.operator("rms_norm")
    for dtype in suite.FLOATING:
        for shape, count in [((1,), 1), ((3, 37), 1), ((2, 3, 5), 2), ((0, 4), 1), ((2, 0), 1), ((2, 3), 2)]:
            rms_norm(tensor(*shape, dtype=dtype), shape[-count:], None)
            rms_norm(tensor(*shape, dtype=dtype), shape[-count:], tensor(*shape[-count:], dtype=dtype), eps=0.25)
        rms_norm(tensor(2, 5, dtype=dtype) * torch.finfo(dtype).eps ** 0.5, (5,), None)
        rms_norm(torch.zeros(2, 3, dtype=dtype), (3,), None)
    rms_norm(tensor(2, 3), (4,), None)
    rms_norm(tensor(2, 3), (3,), tensor(4))
    rms_norm(tensor(2, 3), (), None)
    rms_norm(tensor(2, 3, dtype=torch.int64), (3,), None)

    for name in ("BatchNorm1d", "BatchNorm2d", "InstanceNorm1d", "InstanceNorm2d"):
        layer = suite.layer(name)
        for shape in [(4, 4), (4, 4, 3), (2, 4, 3, 2), (1, 4, 2, 2, 2)]:
            layer(4)(tensor(*shape))
        for is_affine, tracks in itertools.product((False, True), repeat=2):
            x = tensor(2, 4, *[3] * int(name[-2]))
            layer(4, eps=0.1, affine=is_affine, track_running_stats=tracks)(x)
        layer(3, affine=True)(x)
    layer = suite.layer("GroupNorm")
    layer(2, 4)(tensor(2, 4, 3))
    layer(3, 6, eps=0.1, affine=False)(tensor(1, 6, 2, 3))
    layer(3, 4)(tensor(2, 4, 3))
    layer = suite.layer("RMSNorm")
    layer(5)(tensor(2, 5))
    layer((3, 2), eps=0.1, elementwise_affine=False)(tensor(2, 3, 2))
    layer(5)(tensor(2, 4))


def generate(suite: Suite) -> None:
    for part in (transposed_convolutions, padded_convolutions, pools, adaptive_pools, interpolations, norms):
        part(suite)
