"""Times imported models beside ONNX Runtime and OpenVINO, which read the same files. It fails below the floor.

The memory is the peak of loading a program, beyond its instance, as a multiple of its file.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
from pathlib import Path

from workers import Worker, interleave

PEERS = ("onnxruntime", "openvino")
TOLERANCE = 1e-3
FLOOR = 0.85


def compare(program: Path, folder: Path, threads: int, seconds: float) -> dict[str, float]:
    """Prints a row, and returns each peer's time divided by wick's."""
    commands: dict[str, list[object]] = {"wick": [program, "run"]}
    commands |= {peer: [sys.executable, "-B", Path(__file__).with_name("onnx_worker.py"), peer] for peer in PEERS}
    workers, set_up = {}, {}
    with contextlib.ExitStack() as stack:
        for name, command in commands.items():
            workers[name] = stack.enter_context(contextlib.closing(Worker([*command, folder, threads], threads)))
            set_up[name] = " + ".join(f"{float(word):.2f}" for word in workers[name].wait_until_ready().split())
            workers[name].check(folder / "expected.npy", TOLERANCE)
        rounds = interleave({name: worker.time_call for name, worker in workers.items()}, seconds)
    ratios = {peer: min(rounds[peer]) / min(rounds["wick"]) for peer in PEERS}
    memory = float(subprocess.check_output([program, "weigh", folder, str(threads)]))
    cells = [f"{ratio:12.2f}" for ratio in (*ratios.values(), memory)]
    print(f"{folder.name:22}{threads:8}{min(rounds['wick']) * 1e3:10.2f}", *cells, " ", ", ".join(set_up.values()))
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="built from zoo.cpp")
    parser.add_argument("folder", type=Path, help="written by zoo_models.py")
    parser.add_argument("models", nargs="*")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=3, help="the least for a row")
    options = parser.parse_args()
    folders = [options.folder / name for name in options.models] or sorted(options.folder.iterdir())

    print(f"{'model':22}{'threads':>8}{'wick, ms':>10}", *(f"{peer:>12}" for peer in (*PEERS, "memory")), end="")
    print("   seconds to set up: wick's import + load, then the peers'")
    worst = FLOOR
    for threads in options.threads:
        rows = [compare(options.program, folder, threads, options.seconds) for folder in folders]
        means = [f"{statistics.geometric_mean(row[peer] for row in rows):12.2f}" for peer in PEERS]
        print(f"{'geometric mean':22}{threads:8}{'':10}", *means)
        worst = min(worst, *(min(row.values()) for row in rows))
    if worst < FLOOR:
        print(f"FAILED: a model is at {worst:.2f} of the faster peer's speed, and the floor is {FLOOR}")
    return int(worst < FLOOR)


if __name__ == "__main__":
    sys.exit(main())
