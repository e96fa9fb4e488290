"""Times one program in Node with SIMD128 and natively with SSE2, in turns, and fails if Node is too slow.

usage: wasm.py PROGRAMS CACHE

The results of both are first checked against PyTorch's.
"""

import contextlib
import sys
from pathlib import Path

from compare import TOLERANCE, exported, output_of
from workers import UnavailableError, Worker, interleave

MODELS = {"mobilenet": "MobileNetV2", "encoder": "MiniLM, 128 tokens"}
LEAST_SHARE = 0.6
SECONDS = 15


def best_times(programs: Path, folder: Path) -> dict[str, float]:
    """The seconds of a call, by instruction set."""
    output_of(programs / "wick", folder, "save", 1)
    commands: dict[str, list[object]] = {
        "sse2": [programs / "player"],
        "simd128": ["node", programs / "wasm/player.js"],
    }
    with contextlib.ExitStack() as stack:
        turns = {}
        for name, command in commands.items():
            worker = Worker([*command, folder], 1, WICK_ISA=name)
            stack.callback(worker.close)
            if (chosen := worker.wait_until_ready()) != name:
                raise UnavailableError(f"it runs on {chosen}, not on {name}")
            worker.check(folder / "expected.npy", TOLERANCE)
            turns[name] = worker.time_call
        return {name: min(times) for name, times in interleave(turns, SECONDS).items()}


def main(programs: Path, cache: Path) -> int:
    print("Node", output_of("node", "--version").strip())
    shares = []
    for workload, title in MODELS.items():
        times = best_times(programs, exported(cache, workload, "pt"))
        shares.append(times["sse2"] / times["simd128"])
        figures = ", ".join(f"{name} {1000 * seconds:.1f} ms" for name, seconds in times.items())
        print(f"{title}: {figures}, {shares[-1]:.0%} of the native speed", flush=True)
    is_met = min(shares) >= LEAST_SHARE
    print(f"The target of {LEAST_SHARE:.0%} is {'met' if is_met else 'MISSED'}.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
