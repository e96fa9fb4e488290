"""Indexing by tensors, sliding windows, volumes and sampling, which wick composes of other operators."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import torch
from torch.nn import functional

if TYPE_CHECKING:
    from ..generate import Suite


def indexing(suite: Suite) -> None:
    tensor = suite.tensor

    def key(indices):
        return tuple(slice(None) if index is None else index for index in indices)

    def put(x, a, b, c, values, accumulate=False):
        return torch.ops.aten.index_put(
            x, [a, b, c], torch.as_tensor(values, dtype=None if torch.is_tensor(values) else x.dtype), accumulate
        )

    index = suite.operator("index", lambda x, *indices: x[key(indices)])
    index_put = suite.operator("index_put", put)
    column, row, mask = torch.tensor([[1], [-2]]), torch.tensor([2, 0, -2]), torch.tensor([True, False, True, True])
    for indices in [
        (row, None, None),
        (None, None, column),
        (None, column, row),
        (column, None, row),
        (column, row, torch.tensor(4)),
        (torch.tensor(-1), None, None),
        (None, row.int(), None),
        (None, mask, None),
        (None, mask, row),
        (row[:0], None, None),
    ]:
        for dtype in suite.FLOATING:
            x = tensor(3, 4, 5, dtype=dtype)
            index(x, *indices)
            index_put(x, *indices, tensor(*x[key(indices)].shape, dtype=dtype))
        index_put(tensor(3, 4, 5), *indices, 0.5)
        index_put(tensor(3, 4, 5), *indices, tensor(1), accumulate=True)
    for indices in [
        (torch.tensor([3]), None, None),
        (None, torch.tensor([0]), torch.tensor([5])),
        (None, torch.tensor([1]), torch.tensor([-6])),
        (mask, None, None),
        (row, row[:2], None),
        (tensor(2), None, None),
    ]:
        index(tensor(3, 4, 5), *indices)
    index_put(tensor(3, 4, 5), torch.tensor([1, 1, 1]), None, None, tensor(3, 4, 5), accumulate=True)
    index_put(tensor(3, 4, 5), row, None, None, tensor(2, 5))
    index_put(tensor(3, 4, 5), row, None, None, tensor(5, dtype=torch.float64))

    subscript = suite.operator("index.subscript", lambda x, key: x[key])
    masked = suite.operator("index_put.masked", lambda x, mask, value: x.index_put((mask,), torch.tensor(value)))
    for given in (1, -3, 3, column, tensor(3) > 0, tensor(3, 4) > 0):
        subscript(tensor(3, 4), given)
    for given in (tensor(3) > 0, tensor(3, 4) > 0, tensor(4) > 0):
        masked(tensor(3, 4), given, 2.0)

    index_add = suite.operator("index_add")
    for dtype, alpha in itertools.product((*suite.FLOATING, torch.int64), (1, -2)):
        index_add(tensor(3, 4, dtype=dtype), 1, torch.tensor([3, 0, 3]), tensor(3, 3, dtype=dtype), alpha=alpha)
    index_add(tensor(3), 0, torch.tensor([3]), tensor(1))
    index_add(tensor(3, 4), 0, torch.tensor([1]), tensor(1, 3))
    index_add(tensor(3, 4), 0, torch.tensor([1, 2]), tensor(1, 4))

    nonzero = suite.operator("nonzero", lambda x, bound=None: x.nonzero())
    for shape in [(), (7,), (3, 4), (2, 3, 2), (0, 3)]:
        nonzero(tensor(*shape) > 0)
    nonzero(suite.special())
    nonzero(torch.zeros(2, 3))
    nonzero(torch.eye(3), bound=3)
    nonzero.unsupported(torch.eye(3), bound=2)


def windows(suite: Suite) -> None:
    tensor = suite.tensor
    unfold = suite.operator("unfold", torch.Tensor.unfold)
    for dtype, arguments in itertools.product(
        suite.FLOATING, [(0, 2, 1), (1, 3, 2), (-1, 7, 9), (1, 1, 3), (1, 8, 1), (0, 2, 0)]
    ):
        unfold(tensor(3, 7, dtype=dtype), *arguments)
    im2col = suite.operator("im2col", functional.unfold)
    for dtype, arguments in itertools.product(
        suite.FLOATING, [(2, 1, 0, 1), ((3, 2), (1, 2), (1, 0), (2, 1)), (6, 1, 0, 1)]
    ):
        im2col(tensor(2, 2, 4, 5, dtype=dtype), *arguments)
    im2col(tensor(2, 4, 5), 3, 1, 1, 2)


def volumes(suite: Suite) -> None:
    tensor = suite.tensor
    conv, transposed = suite.operator("conv3d"), suite.operator("conv_transpose3d")
    for dtype, groups in itertools.product(suite.FLOATING, (1, 2)):
        x, bias = tensor(2, 2, 4, 3, 3, dtype=dtype), tensor(2, dtype=dtype)
        for kernel, stride, padding, dilation in [
            ((2, 2, 2), 1, 0, 1),
            ((3, 1, 2), (2, 1, 2), (1, 0, 1), (1, 1, 2)),
            ((2, 3, 1), 1, 1, (2, 1, 1)),
        ]:
            weight = tensor(2, 2 // groups, *kernel, dtype=dtype)
            conv(x, weight, bias, stride, padding, dilation, groups)
            transposed(x[:, :, :2], weight, bias, stride, padding, 0, groups, dilation)
    conv(tensor(2, 3, 3, 3), tensor(1, 2, 2, 3, 2), None, 1, "same", 1, 1)
    conv(tensor(1, 2, 2, 3, 3), tensor(1, 2, 3, 1, 1), None, 1, 0, 1, 1)
    conv(tensor(1, 3, 3, 3, 3), tensor(1, 2, 3, 1, 1), None, 1, 0, 1, 1)
    for extra in ((1, 0, 1), (2, 0, 0)):
        transposed(tensor(2, 2, 2, 2), tensor(2, 3, 2, 1, 2), None, 2, 0, extra, 1, 1)
    layer = suite.layer("Conv3d")
    layer(2, 3, 2)(tensor(1, 2, 3, 3, 3))
    layer(2, 2, (3, 1, 2), padding=1, padding_mode="replicate")(tensor(2, 2, 2, 2, 2))

    largest, average = suite.operator("max_pool3d"), suite.operator("avg_pool3d")
    adaptive = suite.operator("adaptive_max_pool3d"), suite.operator("adaptive_avg_pool3d")
    for dtype in suite.FLOATING:
        x = suite.distinct(2, 1, 5, 4, 3, dtype=dtype)
        for kernel, stride, padding, ceil_mode in [(2, 2, 0, False), ((3, 2, 1), (2, 1, 2), (1, 1, 0), True)]:
            largest(x, kernel, stride, padding, 1, ceil_mode)
            average(x, kernel, stride, padding, ceil_mode, False)
            average(x[0], kernel, stride, padding, ceil_mode, True, divisor_override=5)
        largest(x, 2, 1, 0, (2, 2, 1), False)
        for pool in adaptive:
            pool(x, (2, 3, 1))


def sampling(suite: Suite) -> None:
    tensor = suite.tensor
    sample = suite.operator("grid_sample", tolerance=4)
    for mode, padding, aligned in itertools.product(
        ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection"), (False, True)
    ):
        for dtype in suite.FLOATING:
            grid = (torch.rand(2, 2, 3, 2, dtype=torch.float64) * 3.4 - 1.7).to(dtype)
            sample(tensor(2, 2, 3, 4, dtype=dtype), grid, mode, padding, aligned)
        sample(tensor(1, 2, 2, 3, 2), torch.rand(1, 2, 1, 2, 3) * 3 - 1.5, mode, padding, aligned)
        sample.without_gradients(tensor(1, 1, 1, 2), torch.rand(1, 2, 2, 2) * 5 - 2.5, mode, padding, aligned)
    sample(tensor(2, 1, 3, 3), tensor(1, 2, 2, 2), "bilinear", "zeros", False)
    sample(tensor(1, 1, 3, 3), tensor(1, 2, 2, 3), "bilinear", "zeros", False)

    resize = suite.operator("interpolate.by_axis", tolerance=4)
    for dtype, aligned in itertools.product(suite.FLOATING, (False, True)):
        for options in [
            {"size": (7, 2)},
            {"size": 1},
            {"scale_factor": 1.6},
            {"scale_factor": 0.7, "recompute_scale_factor": True},
        ]:
            resize(tensor(2, 1, 4, 5, dtype=dtype), mode="bicubic", align_corners=aligned, **options)
        resize(tensor(1, 2, 2, 3, 2, dtype=dtype), size=(3, 2, 5), mode="trilinear", align_corners=aligned)
    for mode in ("nearest", "nearest-exact", "trilinear", "bicubic"):
        resize(tensor(1, 1, 3, 2, 2), scale_factor=2.0, mode=mode)
        resize(tensor(1, 1, 5, 2, 3), size=(3, 3, 7), mode=mode)


def generate(suite: Suite) -> None:
    for family in (indexing, windows, volumes, sampling):
        family(suite)
