"""Times each operator and its gradient beside PyTorch on one thread, after checking both ways of running it.

A ratio is PyTorch's time divided by wick's. It fails if a large call is below the floor, eager or compiled.
"""

import argparse
import contextlib
import math
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy
import torch
from operator_cases import CASES, Case
from torch import Tensor
from workers import Worker

FLOOR = 0.4
ROUNDS = 3
BATCH_SECONDS = 0.001
TYPE_NAMES = {"float32": "f32", "float64": "f64", "int64": "i64", "int32": "i32", "uint8": "u8", "bool": "bool"}


class Row(NamedTuple):
    label: str
    milliseconds: float
    eager: float
    compiled: float
    small: float

    def __str__(self) -> str:
        return f"{self.label:48}{self.milliseconds:12.3f}{self.eager:10.2f}{self.compiled:10.2f}{self.small:13.2f}"


def with_gradient(case: Case, inputs: list[Tensor]) -> Callable[[], Tensor]:
    """Appends the weights of the result to `inputs`. The call gives the first of the gradients that it computes."""
    operands = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
    variables = [x for x in operands if x.requires_grad]
    weights = torch.rand_like(case.function(*inputs))
    inputs.append(weights)
    return lambda: torch.autograd.grad((case.function(*operands) * weights).sum(), variables, allow_unused=True)[
        0
    ].contiguous()


def measure(wick: Worker, case: Case, inputs: list[Tensor], is_gradient: bool, label: str) -> list[float]:
    """The best seconds of PyTorch, of an eager call and of `invoke`."""
    call = with_gradient(case, inputs) if is_gradient else partial(case.function, *inputs)
    with tempfile.TemporaryDirectory() as folder:
        for index, x in enumerate(inputs):
            numpy.save(Path(folder, f"input{index}.npy"), x.numpy())
        wick.ask("case", case.name, "gradient" if is_gradient else "value", folder)
        expected = call().numpy()
        for way in ("eager", "compiled"):
            given = numpy.load(Path(folder, f"{way}.npy"))
            slack = 1e-4 * max(1, abs(expected).mean()) if expected.dtype.kind == "f" else 0
            if given.shape != expected.shape or given.dtype != expected.dtype:
                raise SystemExit(f"{label}, {way}: {given.dtype}{given.shape}, not {expected.dtype}{expected.shape}")
            if not (numpy.allclose(given, expected, 1e-3, slack) if slack else numpy.array_equal(given, expected)):
                raise SystemExit(f"{label}, {way}: the values differ from PyTorch's")

    def pytorch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    timers: list[Callable[[int], float]] = [
        pytorch,
        lambda calls: wick.ask("eager", calls)[0],
        lambda calls: wick.ask("compiled", calls)[0],
    ]
    counts = [math.ceil(BATCH_SECONDS / timer(1)) for timer in timers]
    rounds = [
        [min(timer(calls), timer(calls)) for timer, calls in zip(timers, counts, strict=True)] for _ in range(ROUNDS)
    ]
    return [min(column) for column in zip(*rounds, strict=True)]


def rows(wick: Worker, pattern: str) -> Iterator[Row]:
    for case in CASES:
        for dtype in case.dtypes:
            large, small = ([operand.make(dtype, size) for operand in case.operands] for size in (True, False))
            has_gradient = dtype.is_floating_point and case.function(*small).is_floating_point()
            for is_gradient in (False, True)[: 2 if has_gradient and case.name != "floor_divide" else 1]:
                words = [case.name, case.variant, TYPE_NAMES[str(dtype)[6:]], "gradient" * is_gradient]
                if re.search(pattern, label := " ".join(filter(None, words))):
                    peer, eager, compiled = measure(wick, case, [*large], is_gradient, label)
                    small_peer, small_eager, _ = measure(wick, case, [*small], is_gradient, label)
                    yield Row(label, peer * 1e3, peer / eager, peer / compiled, small_peer / small_eager)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="built from operators.cpp")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that a row's label must contain")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print(f"{'':48}{'PyTorch, ms':>12}{'eager':>10}{'compiled':>10}{'small, eager':>13}")
    table = []
    with contextlib.closing(Worker([options.program])) as wick:
        wick.read()
        for row in rows(wick, options.pattern):
            print(row, flush=True)
            table.append(row)
    print(Row("geometric mean", *map(statistics.geometric_mean, list(zip(*table, strict=True))[1:])))
    table.sort(key=lambda row: min(row.eager, row.compiled))
    print("\nThe ten worst:", *table[:10], sep="\n")
    if slow := sum(min(row.eager, row.compiled) < FLOOR for row in table):
        print(f"FAILED: {slow} of {len(table)} rows are below the floor of {FLOOR}")
    return int(slow > 0)


if __name__ == "__main__":
    sys.exit(main())
