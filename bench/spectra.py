"""Times rfft and then irfft in f32 against NumPy's, and fails if 512 points miss the target.

usage: spectra.py PROGRAM, which is built from spectra.cpp

The rounds alternate, and each figure is the least CPU time of any. NumPy writes into arrays that it is given.
"""

import subprocess
import sys
import time

import numpy as np

LENGTHS = (400, 441, 509, 512, 4096)
ROUNDS = 10
CALLS = 2000
TARGET = 1.5


def numpy_seconds(points: int) -> float:
    signal = np.sin(np.arange(points, dtype=np.float32))
    spectrum, result = np.fft.rfft(signal), np.empty_like(signal)
    start = time.process_time()
    for _ in range(CALLS):
        np.fft.irfft(np.fft.rfft(signal, out=spectrum), points, out=result)
    return (time.process_time() - start) / CALLS


def main(program: str) -> int:
    ratios = {}
    print(f"A transform and its inverse, in wick and in NumPy {np.__version__}")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as wick:
        for points in LENGTHS:
            ours, theirs = [], []
            for _ in range(ROUNDS):
                print(points, file=wick.stdin, flush=True)
                if not (answer := wick.stdout and wick.stdout.readline()):
                    return 1
                ours.append(float(answer))
                theirs.append(numpy_seconds(points))
            ratios[points] = min(theirs) / min(ours)
            print(f"  {points:5} points {min(ours) * 1e6:6.2f} us {min(theirs) * 1e6:6.2f} us  x{ratios[points]:.1f}")
    if ratios[512] < TARGET:
        print(f"FAILED: 512 points are not {TARGET} times as fast as NumPy's")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
