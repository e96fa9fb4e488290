"""TorchScript or ExecuTorch as a contestant, with the commands `check` and `time` of worker.hpp.

usage: python_worker.py torchscript|executorch FOLDER THREADS

Python adds some microseconds to a call, which shows only on the smallest workloads. No target there rests on these two.
"""

import contextlib
import importlib.metadata
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy
import torch
from torch import Tensor

Forward = Callable[..., Sequence[Tensor]]


class Model:
    def __init__(self, forward: Forward, folder: Path) -> None:
        def load(kind: str) -> list[Tensor]:
            count = len(list(folder.glob(f"{kind}*.npy")))
            return [torch.tensor(numpy.load(folder / f"{kind}{index}.npy")) for index in range(count)]

        self.forward, self.inputs, self.state = forward, load("input"), load("state")

    def __call__(self) -> Tensor:
        result, *rest = self.forward(*self.inputs, *self.state)
        if self.state:
            self.state = rest
        return result

    def time(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self()
        return (time.perf_counter() - start) / calls


def torchscript(folder: Path, threads: int) -> tuple[str, Forward]:
    """Frozen, and also optimised for inference where that is faster."""
    torch.set_num_threads(threads)

    def frozen() -> torch.jit.ScriptModule:
        return torch.jit.freeze(torch.jit.load(folder / "model.pt").eval())

    def best_time(forward: Forward) -> float:
        model = Model(forward, folder)
        return min(model.time(1) for _ in range(8))  # The first few calls profile and recompile.

    plain = frozen()
    candidates = [(best_time(plain), "frozen", plain)]
    with contextlib.suppress(RuntimeError):
        optimised = torch.jit.optimize_for_inference(frozen())
        candidates.append((best_time(optimised), "optimised for inference", optimised))
    _, how, module = min(candidates)
    return f"{torch.__version__}, {how}", module


def executorch(folder: Path, threads: int) -> tuple[str, Forward]:
    from executorch.extension.pybindings import portable_lib

    portable_lib._unsafe_reset_threadpool(threads)
    module = portable_lib._load_for_executorch(str(folder / "model.pte"))
    # A call reads its state in place, so that must not be the memory that it writes.
    has_state = (folder / "state0.npy").exists()
    return importlib.metadata.version("executorch"), lambda *inputs: module.forward(inputs, clone_outputs=has_state)


def main(peer: str, folder: Path, threads: int) -> None:
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    description, forward = {"torchscript": torchscript, "executorch": executorch}[peer](folder, threads)
    model = Model(forward, folder)
    print(description, flush=True)
    for line in sys.stdin:
        command, calls, *file = line.rstrip("\n").split(" ", 2)
        if command == "check":
            torch.stack([model().clone() for _ in range(int(calls))]).numpy().tofile(file[0])
            print(flush=True)
        else:
            print(model.time(int(calls)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
