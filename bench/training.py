"""Times the training step of examples/train_digits against PyTorch's on one thread, and fails below the target.

usage: training.py PROGRAM, which is built from training.cpp

The rounds alternate, and each figure is the least CPU time of any. By the clock, a busy machine would interrupt the
longer rounds more often.
"""

import runpy
import subprocess
import sys
import time
from pathlib import Path

import torch

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUNDS = 40
STEPS = 20
TARGET = 3


def main(program: str) -> int:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # PyTorch at its fastest.
    reference = runpy.run_path(str(EXAMPLES / "train_digits/reference.py"))
    batches = reference["batches"]()[:STEPS]
    peers = {"PyTorch": reference["TrainDigits"](), "PyTorch, fused Adam": reference["TrainDigits"](fused=True)}
    seconds: dict[str, list[float]] = {name: [] for name in ("wick", *peers)}
    with subprocess.Popen([program, EXAMPLES], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as wick:
        for _ in range(ROUNDS):
            print(file=wick.stdin, flush=True)
            if not (answer := wick.stdout and wick.stdout.readline()):
                return 1
            seconds["wick"].append(float(answer))
            for name, peer in peers.items():
                start = time.process_time()
                for batch in batches:
                    peer.step(*batch)
                seconds[name].append((time.process_time() - start) / STEPS)

    best = {name: min(rounds) for name, rounds in seconds.items()}
    print(f"\nA training step of examples/train_digits, against PyTorch {torch.__version__}")
    for name, step in best.items():
        print(f"  {name:<20} {step * 1e6:6.0f} us  x{step / best['wick']:.1f}")
    if min(best[name] for name in peers) < TARGET * best["wick"]:
        print(f"FAILED: the step is not {TARGET} times as fast as PyTorch's")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
