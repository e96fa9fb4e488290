"""Contestants as long-lived processes that take turns. worker.hpp describes what they answer."""

import contextlib
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy
from numpy.typing import NDArray

LEAST_ROUNDS = 5
BATCH_SECONDS = 0.002
BATCHES_IN_A_TURN = 3


class UnavailableError(Exception):
    """Why a contestant cannot take part."""


class Worker:
    """It is stopped outside its turns, so that none of its threads can spin during another's."""

    def __init__(self, command: Sequence[object], threads: int = 1, **environment: str) -> None:
        self.threads, self.calls = threads, 0
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)} | environment,
        )

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.log.close()

    def wait_until_ready(self) -> str:
        description = self.read()
        if self.threads == 1:  # All on one core, since cores differ in what else they serve.
            os.sched_setaffinity(self.process.pid, {max(os.sched_getaffinity(0))})
        self.process.send_signal(signal.SIGSTOP)
        return description

    def read(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return str(line).strip()
        status = self.process.wait()
        self.log.seek(0)
        raise UnavailableError((self.log.read().splitlines() or [f"it ended with status {status}"])[-1])

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        yield
        self.process.send_signal(signal.SIGSTOP)

    def ask(self, *words: object) -> list[float]:
        print(*words, file=self.process.stdin, flush=True)
        return [float(word) for word in self.read().split()]

    def results(self, calls: int) -> NDArray[numpy.float32]:
        with self.turn(), tempfile.NamedTemporaryFile() as file:
            self.ask("check", calls, file.name)
            return numpy.fromfile(file.name, numpy.float32)

    def check(self, expected_file: Path, tolerance: float) -> float:
        """The largest difference from PyTorch's results, as a share of the largest of those."""
        expected = numpy.load(expected_file)
        results = self.results(len(expected))
        if results.size != expected.size:
            raise UnavailableError(f"it gives {results.size} numbers, and PyTorch {expected.size}")
        error = float(abs(results - expected.ravel()).max() / abs(expected).max())
        if not error <= tolerance:
            raise UnavailableError(f"its results differ from PyTorch's by {error:.1e}")
        return error

    def time_call(self) -> float:
        """The best of a few batches. The first of them also brings the caches back."""
        with self.turn():
            if not self.calls:
                self.calls = math.ceil(BATCH_SECONDS / min(self.ask("time", 1)[0] for _ in range(3)))
            return min(self.ask("time", self.calls)[0] for _ in range(BATCHES_IN_A_TURN))

    def time_setup(self) -> float:
        with self.turn():
            return self.ask("setup", 1)[0]


def interleave(turns: dict[str, Callable[[], float]], seconds: float) -> dict[str, list[float]]:
    """What each turn returns, round after round."""
    results: dict[str, list[float]] = {name: [] for name in turns}
    end, rounds = time.monotonic() + seconds, 0
    while rounds < LEAST_ROUNDS or time.monotonic() < end:
        for name, turn in turns.items():
            results[name].append(turn())
        rounds += 1
    return results
