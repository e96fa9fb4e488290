"""Operators that rearrange, cut, index and make tensors, and the products that are composed of others."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Suite


def generate(suite: Suite) -> None:
    for part in (regrouping, repeating, cutting, replacing, indexing, factories, products, equations, layers):
        part(suite)

    detach = suite.operator("detach")
    for dtype in suite.ALL:
        detach(suite.tensor(3, 4, dtype=dtype))
    detach(suite.tensor())
    detach(suite.tensor(0, 3))


def regrouping(suite: Suite) -> None:
    tensor = suite.tensor

    flip = suite.operator("flip")
    for dims in [[], [0], [1], [-1], [0, 2], [2, 1, 0], [1, 1], [3]]:
        flip(tensor(2, 3, 5), dims)
    for dtype in suite.ALL:
        flip(tensor(3, 4, dtype=dtype), [1])
    flip(tensor(), [0])
    flip(tensor(0, 3), [0, 1])
    flip(tensor(5, 1), [0, 1])

    unflatten = suite.operator("unflatten")
    for sizes in [[12], [3, 4], [-1, 2], [2, -1, 3], [-1], [5, 2], [5, -1], [-1, -1], [], [-3, -4], [0, -1]]:
        unflatten(tensor(2, 12), 1, sizes)
    unflatten(tensor(6, 5, dtype=torch.int32), -2, [2, 3])
    unflatten(tensor(0, 6), 1, [-1, 2])
    unflatten(tensor(0, 6), 1, [4, 2])
    unflatten(tensor(0, 6), 0, [3, 0])
    unflatten(tensor(), 0, [1])
    unflatten(tensor(4), 1, [2, 2])

    movedim = suite.operator("movedim")
    for source, destination in [(0, 0), (0, 3), (-1, 1), (1, -2), (4, 0), (0, -5)]:
        movedim(tensor(2, 3, 1, 4), source, destination)
    for sources, destinations in [([0, 1], [1, 0]), ([3, 0], [1, 2]), ([], []), ([0, 0], [1, 2]), ([0, 1], [2, 2])]:
        movedim(tensor(2, 3, 1, 4), sources, destinations)
    movedim(tensor(2, 3), [0, 1], [1])
    movedim(tensor(), 0, -1)
    movedim(tensor(2, 0, 3, dtype=torch.bool), 2, 0)

    for name in ("expand_as", "view_as", "reshape_as"):
        shaped_as = suite.operator(name)
        for own, other in [((3, 1), (2, 3, 4)), ((2, 6), (3, 4)), ((), (1, 1)), ((1, 0), (5, 0)), ((3,), (2,))]:
            shaped_as(tensor(*own), tensor(*other, dtype=torch.int64))

    roll = suite.operator("roll")
    for shift in (0, 1, -2, 5, 13, -11):
        roll(tensor(3, 5), shift, 1)
        roll(tensor(3, 5), shift)
    for shifts, dims in [([1, 2], [0, -1]), ([1, 2], [1, 1]), ([1, 2], [0]), ([1], [0, 1]), ([1], [3]), ([1, 2], [])]:
        roll(tensor(3, 2, 4), shifts, dims)
    for dtype in suite.ALL:
        roll(tensor(4, 2, dtype=dtype), 1, 0)
    roll(tensor(0, 3), 2, 0)
    roll(tensor(), 1)

    shuffle = suite.operator("pixel_shuffle")
    for shape, factor in [((4, 2, 3), 2), ((2, 9, 1, 2), 3), ((2, 1, 8, 2, 1), 2), ((0, 4, 2, 2), 2), ((3, 2, 2), 1)]:
        shuffle(tensor(*shape), factor)
    for shape, factor in [((6, 2, 2), 2), ((4, 4), 2), ((4, 2, 2), 0)]:
        shuffle(tensor(*shape), factor)
    shuffle(tensor(1, 4, 2, 3, dtype=torch.uint8), 2)

    unshuffle = suite.operator("pixel_unshuffle")
    for shape, factor in [((1, 4, 6), 2), ((2, 2, 3, 6), 3), ((2, 1, 3, 2, 2), 2), ((3, 2, 2), 1)]:
        unshuffle(tensor(*shape), factor)
    for shape, factor in [((1, 3, 4), 2), ((1, 4, 3), 2), ((4, 4), 2), ((4, 2, 2), -1)]:
        unshuffle(tensor(*shape), factor)
    unshuffle(tensor(1, 2, 4, dtype=torch.int64), 2)


def repeating(suite: Suite) -> None:
    tensor = suite.tensor

    for name in ("repeat", "tile"):
        repeat = suite.operator(name)
        for shape in [(), (3,), (2, 3), (2, 0)]:
            for counts in [[2], [1, 1], [2, 3], [0, 2], [2, 1, 2]]:
                repeat(tensor(*shape), counts)
        for dtype in suite.ALL:
            repeat(tensor(2, 1, 2, dtype=dtype), [1, 3, 2])
        repeat(tensor(2, 1, 1, 2, 1, 1, 1, 2), [2, 1, 1, 1, 2, 1, 1, 2])
        repeat(tensor(2, 3), [-1, 2])

    interleave = suite.operator("repeat_interleave")
    for dim in (None, 0, 1, -1, 3):
        for count in (0, 1, 3):
            interleave(tensor(2, 3, 2), count, dim)
    interleave(tensor(2, 0), 2, 0)
    interleave(tensor(), 3)
    interleave(tensor(), 3, 0)
    interleave(tensor(3, dtype=torch.bool), 2)
    interleave(tensor(3), -1)

    each = suite.operator("repeat_interleave.tensor")
    for repeats, dim, total in [([2, 0, 1], 1, 3), ([1, 3], 0, 4), ([2], 1, 6), ([0, 0], 0, 0), ([1] * 6, None, 6)]:
        each(tensor(2, 3), torch.tensor(repeats), dim, output_size=total)
    for repeats, total in [([2, 2], 4), ([1, -1, 3], 3), ([1, 1, 1], 4), ([2, 2, 2], 4)]:
        each(tensor(2, 3), torch.tensor(repeats), 1, output_size=total)
    each(tensor(3), torch.tensor([1, 2, 0], dtype=torch.int32), 0, output_size=3)
    each(tensor(3), torch.tensor(2), 0, output_size=6)
    each(tensor(2), torch.tensor([1.0, 1.0]), 0, output_size=2)


def cutting(suite: Suite) -> None:
    tensor = suite.tensor

    split = suite.operator("split")
    for size in (1, 2, 3, 7, 9, 0, -1):
        split(tensor(2, 7), size, -1)
    for sizes in [[7], [3, 4], [0, 7, 0], [1, 2, 4], [3, 3], [4, 4], [8, -1]]:
        split(tensor(7, 2), sizes, 0)
    split(tensor(20, 2, dtype=torch.uint8), [1] * 20, 0)
    split(tensor(0, 2), 0, 0)
    split(tensor(0, 2), 3, 0)
    split(tensor(), 1, 0)
    split(tensor(4), 2, 1)

    def three(x: torch.Tensor, sizes: int | list[int], dim: int) -> tuple[torch.Tensor, ...]:
        first, second, third = torch.split(x, sizes, dim)
        return first, second, third

    split_three = suite.operator("split.three", three)
    for length in (4, 5, 6, 7):
        split_three(tensor(3, length), 2, 1)
    for sizes in [[1, 2, 3], [3, 3], [1, 2, 2]]:
        split_three(tensor(6, 2), sizes, 0)

    unbind = suite.operator("unbind")
    for shape, dim in [((3,), 0), ((2, 3), 1), ((2, 3, 4), -2), ((2, 0), 0), ((), 0), ((2,), 1)]:
        unbind(tensor(*shape), dim)

    stack = suite.operator("stack.mixed")
    for dim in (0, 1, -1, 3):
        stack([tensor(2, 3), tensor(2, 3, dtype=torch.int64), tensor(2, 3, dtype=torch.float64)], dim)
    stack([tensor(0), tensor(0)], 1)
    stack([tensor(2), tensor(3)], 0)


def replacing(suite: Suite) -> None:
    tensor = suite.tensor

    select = suite.operator("select_scatter")
    for dim, part in [(0, (3, 4)), (1, (2, 4)), (-1, (2, 3))]:
        for index in (0, 1, -1, -2, 4, -5):
            select(tensor(2, 3, 4), tensor(*part), dim, index)
    for dtype in suite.ALL:
        select(tensor(3, 2, dtype=dtype), tensor(3, dtype=dtype), 1, 1)
    select(tensor(3), tensor(), 0, 2)
    select(tensor(3, 0), tensor(0), 0, 2)
    select(tensor(3, 2), tensor(2, dtype=torch.int64), 0, 1)
    select(tensor(3, 2), tensor(1), 0, 1)
    select(tensor(3, 2), tensor(1, 2), 0, 1)

    sliced = suite.operator("slice_scatter")
    for start, end, step in [(None, None, 1), (1, 3, 1), (-2, None, 1), (0, 99, 2), (-9, -1, 3), (4, 2, 1), (5, 7, 1)]:
        length = len(range(5)[start:end:step])
        sliced(tensor(5, 3), tensor(length, 3), 0, start, end, step)
        sliced(tensor(2, 5), tensor(2, length), -1, start, end, step)
    for dtype in suite.ALL:
        sliced(tensor(2, 4, 2, dtype=dtype), tensor(2, 2, 2, dtype=dtype), 1, 1, 3, 1)
    sliced(tensor(5, dtype=torch.int32), tensor(2), 0, 1, 3, 1)
    sliced(tensor(5), tensor(3), 0, 1, 3, 1)
    sliced(tensor(5), tensor(1), 0, 1, 3, 1)
    sliced(tensor(5), tensor(2), 0, 1, 3, 0)


def indexing(suite: Suite) -> None:
    tensor = suite.tensor

    def places(size: int, *shape: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
        return tensor(*shape, dtype=dtype, low=0, high=size - 1)

    select = suite.operator("index_select")
    for dim, size in [(0, 2), (1, 3), (-1, 5)]:
        for shape in [(), (1,), (4,), (0,)]:
            select(tensor(2, 3, 5), dim, places(size, *shape))
    for dtype in suite.ALL:
        select(tensor(2, 4, dtype=dtype), 1, places(4, 3, dtype=torch.int32))
    for index in ([3], [-1], [[0]], [0.0]):
        select(tensor(3, 2), 0, torch.tensor(index))
    select(tensor(), 0, places(1, 1))
    select(tensor(), 0, places(1, 2))
    select(tensor(3, 0), 0, places(3, 2))
    select(tensor(0, 3), 0, places(1, 2))

    copy = suite.operator("index_copy")
    for dtype in suite.ALL:
        copy(tensor(4, 3, dtype=dtype), 0, torch.tensor([3, 0]), tensor(2, 3, dtype=dtype))
        copy(tensor(2, 5, dtype=dtype), -1, torch.tensor([1, 4, 2]), tensor(2, 3, dtype=dtype))
    copy(tensor(2, 5, 3), 1, torch.tensor(2), tensor(2, 1, 3))
    copy(tensor(4, 2), 0, places(4, 0), tensor(0, 2))
    copy(tensor(), 0, torch.tensor([0]), tensor())
    for index in ([0, 4], [-1, 0], [0], [[0, 1]]):
        copy(tensor(4, 3), 0, torch.tensor(index), tensor(2, 3))
    copy(tensor(4, 3), 0, torch.tensor([0, 1]), tensor(2, 2))
    copy(tensor(4, 3), 0, torch.tensor([0, 1]), tensor(2, 3, dtype=torch.float64))

    gather = suite.operator("gather")
    add = suite.operator("scatter_add")
    fill = suite.operator("scatter.value")
    for dim, size in [(0, 3), (1, 4), (-1, 2)]:
        for shape in [(3, 4, 2), (2, 3, 1), (1, 1, 1), (5, 2, 2), (2, 0, 2), (3, 4)]:
            gather(tensor(3, 4, 2), dim, places(size, *shape))
            add(tensor(3, 4, 2), dim, places(size, *shape), tensor(5, 4, 3))
            fill(tensor(3, 4, 2), dim, places(size, *shape), 1.5)
    scatter = suite.operator("scatter")
    for dtype in suite.ALL:
        gather(tensor(2, 5, dtype=dtype), 1, places(5, 2, 3, dtype=torch.int32))
        add(tensor(2, 3, dtype=dtype), 1, places(3, 2, 4), tensor(2, 4, dtype=dtype))
        fill(tensor(2, 5, dtype=dtype), 1, places(5, 2, 2), 2)
        # PyTorch leaves open which of two values for one place stays, so these name no place twice.
        scatter(tensor(2, 5, dtype=dtype), 1, torch.tensor([[4, 0], [1, 2]]), tensor(3, 3, dtype=dtype))
        scatter(tensor(3, 3, dtype=dtype), 0, torch.tensor([[2, 0], [1, 2]]), tensor(2, 2, dtype=dtype))
    for odd in map(torch.tensor, ([3], [-1], [0.0], [], 1)):
        gather(tensor(3), 0, odd)
        scatter(tensor(3), 0, odd, tensor(2))
        add(tensor(3), 0, odd, tensor(2))
    gather(tensor(), 0, places(1, 3))
    gather(tensor(0, 2), 0, places(1, 1, 2))
    scatter(tensor(), 0, torch.tensor(0), tensor())
    scatter(tensor(3), 0, torch.tensor([0, 1]), tensor(1))
    scatter(tensor(3), 0, torch.tensor([0]), tensor(1, dtype=torch.int64))

    one_hot = suite.operator("one_hot")
    for shape in [(), (4,), (2, 3), (0,), (2, 0)]:
        one_hot(places(5, *shape), 5)
    for classes, count in [([0, 3], 3), ([-1], 3), ([0], 0), ([0.0], 2)]:
        one_hot(torch.tensor(classes), count)
    one_hot(places(3, 2, dtype=torch.int32), 3)
    one_hot.unsupported(places(3, 2), -1)


def factories(suite: Suite) -> None:
    eye = suite.operator("eye")
    for sizes in [(0,), (1,), (3,), (2, 4), (4, 2), (3, 0), (-1,), (2, -1)]:
        eye(*sizes)
    for dtype in suite.ALL:
        eye(2, 3, dtype=dtype)

    linspace = suite.operator("linspace")
    for steps in (0, 1, 2, 5, 8, -1):
        linspace(-1, 2.5, steps)
        linspace(10, 0, steps, dtype=torch.int64)
    for dtype in suite.ALL:
        linspace(0.5, 9.75, 6, dtype=dtype)

    arange = suite.operator("arange.real")
    for start, end in [(0.5, 4.0), (-1.25, 1.0), (2.0, 2.0), (3.0, 1.0)]:
        for dtype in suite.FLOATING:
            arange(start, end, dtype=dtype)


def products(suite: Suite) -> None:
    tensor = suite.tensor

    mm, bmm, outer, addmm = (suite.operator(name) for name in ("mm", "bmm", "outer", "addmm"))
    for dtype in suite.NUMBERS:
        mm(tensor(3, 4, dtype=dtype), tensor(4, 2, dtype=dtype))
        bmm(tensor(2, 3, 4, dtype=dtype), tensor(2, 4, 1, dtype=dtype))
        outer(tensor(3, dtype=dtype), tensor(2, dtype=torch.int32))
        addmm(tensor(2, dtype=dtype), tensor(3, 4, dtype=dtype), tensor(4, 2, dtype=dtype), beta=2, alpha=3)
    a: tuple[int, ...]
    b: tuple[int, ...]
    for a, b in [((2, 0), (0, 3)), ((0, 2), (2, 3)), ((2, 3), (2, 3)), ((3,), (3, 2)), ((1, 2, 3), (3, 2))]:
        mm(tensor(*a), tensor(*b))
    for a, b in [((0, 2, 3), (0, 3, 2)), ((2, 2, 0), (2, 0, 3)), ((1, 2, 3), (2, 3, 2)), ((2, 3), (3, 2))]:
        bmm(tensor(*a), tensor(*b))
    for a, b in [((0,), (3,)), ((1,), (1,)), ((), (3,)), ((2, 2), (2,))]:
        outer(tensor(*a), tensor(*b))
    for shape in [(), (1,), (5,), (3, 1), (3, 5), (3,), (1, 3, 5)]:
        addmm(tensor(*shape), tensor(3, 4), tensor(4, 5))
    addmm(tensor(2, 3), tensor(2, 0), tensor(0, 3), beta=0.5, alpha=-1.5)
    addmm(tensor(3, 2), tensor(1, 4), tensor(4, 2))
    addmm(torch.full((2,), math.nan), tensor(3, 4), tensor(4, 2), beta=0)
    addmm(tensor(2, dtype=torch.float64), tensor(3, 4), tensor(4, 2))


def equations(suite: Suite) -> None:
    einsum = suite.operator("einsum")
    # Each operand's shape is spelt with a digit for each size.
    for equation, shapes in [
        *((text, "23") for text in ("ij", "ji", "ij->", "ij->j", "ij->ji", "aB", "...", "...j->j...", "i...->")),
        *((text, "33") for text in ("ii", "ii->i", "...ii->...i")),
        ("iji->ij", "323"),
        ("iii->i", "333"),
        ("ijij->ji", "2323"),
        ("->", ""),
        (",", ","),
        (",i->i", ",3"),
        ("i,i", "5,5"),
        ("i,i->i", "5,5"),
        ("i,j", "2,3"),
        ("ij,j", "23,3"),
        ("ij,jk", "23,34"),
        (" i j , k j -> k i ", "23,43"),
        ("ij,kl->", "23,45"),
        ("ij,jk->i", "23,34"),
        ("ij,jk->ijk", "23,34"),
        ("ij,jk", "20,03"),
        ("ij,jk", "03,32"),
        ("ij,jk", "21,34"),
        ("ij,jk", "23,14"),
        ("ij,jk", "21,14"),
        ("ij,ij->ij", "21,13"),
        ("ii,ij->j", "33,32"),
        ("bij,bjk->bik", "234,243"),
        ("bij,bjk->kbi", "134,243"),
        ("bhqd,bhkd->bhqk", "2324,2354"),
        ("bqhd,bkhd->bhqk", "2234,2534"),
        ("abcd,dcbe->ea", "2342,2435"),
        ("...ij,...jk", "2123,334"),
        ("...ij,...jk->ik", "223,234"),
        ("i...j,j->...i", "2345,5"),
        ("...,...", "23,3"),
        ("ij,jk,kl", "23,34,42"),
        ("bn,anm,bm->ba", "23,435,25"),
        ("i,i,i->", "4,4,4"),
        ("ij,kl,jk,l->i", "23,45,34,5"),
        *((text, "23") for text in ("i", "ijk", "ii", "ij->k", "ij->ii", "i1", "i..", "......", "ij,j", "ij-i")),
        ("ijk...", "23"),
        ("ij->......", "23"),
        ("ij", "23,3"),
        ("ij,jk", "23,42"),
        ("ij,ij->ij", "23,24"),
        ("...i,...i", "23,43"),
    ]:
        einsum(equation, [suite.tensor(*map(int, shape)) for shape in shapes.split(",")])
    for dtype in suite.NUMBERS:
        einsum("ij,kj->ik", [suite.tensor(2, 3, dtype=dtype), suite.tensor(4, 3, dtype=dtype)])
        einsum("ij->i", [suite.tensor(2, 3, dtype=dtype)])
    einsum("i,j", [suite.tensor(2, dtype=torch.int32), suite.tensor(3)])
    einsum("i,i", [suite.tensor(3, dtype=torch.float64), suite.tensor(3)])


def layers(suite: Suite) -> None:
    tensor = suite.tensor

    flatten = suite.layer("Flatten")
    for shape in [(2, 3, 4), (2, 3), (0, 2, 2), (3,)]:
        flatten()(tensor(*shape))
        flatten(start_dim=0, end_dim=-2)(tensor(*shape))
    for shape in [(2, 6), (2, 7)]:
        suite.layer("Unflatten")(1, (2, -1))(tensor(*shape))
    for shape in [(1, 8, 2, 4), (3, 3, 2)]:
        suite.layer("PixelShuffle")(2)(tensor(*shape))
        suite.layer("PixelUnshuffle")(2)(tensor(*shape))

    def chain() -> torch.nn.Module:
        nn = torch.nn
        return nn.Sequential(nn.Flatten(), nn.Linear(6, 4), nn.Sequential(nn.ReLU(), nn.Linear(4, 3)), nn.ReLU())

    sequential = suite.layer("Sequential", chain)
    for shape in [(4, 2, 3), (1, 6), (2, 5)]:
        sequential()(tensor(*shape))
