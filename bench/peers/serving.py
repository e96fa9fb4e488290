"""The commands `check` and `time` of worker.hpp, for the contestants in Python."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Call = Callable[[], NDArray[Any]]


def serve(description: object, call: Call) -> None:
    print(description, flush=True)
    for line in sys.stdin:
        command, calls, *file = line.rstrip("\n").split(" ", 2)
        start = time.perf_counter()
        if command == "check":
            with Path(file[0]).open("wb") as results:
                for _ in range(int(calls)):
                    call().tofile(results)
        else:
            for _ in range(int(calls)):
                call()
        print((time.perf_counter() - start) / int(calls), flush=True)
