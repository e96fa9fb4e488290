"""Plays noise through the tone_knob example, whose path is the argument, and compares it with a plain loop."""

import math
import random
import subprocess
import sys
from array import array
from collections.abc import Iterable, Iterator

RATE, BLOCK, LOW, HIGH = 48_000, 128, 200, 6000


def reference(dry: Iterable[float]) -> Iterator[float]:
    """Solves for the high-pass output first, where the example solves for the band-pass one."""
    heard, band, low = 1000.0, 0.0, 0.0
    for index, x in enumerate(dry):
        seconds = index // BLOCK * BLOCK / RATE
        heard += 0.005 * (LOW * (HIGH / LOW) ** math.sin(2 * math.pi * seconds) ** 2 - heard)
        gain = math.tan(math.pi * heard / RATE)
        high_pass = (x - (0.5 + gain) * band - low) / (1 + 0.5 * gain + gain**2)
        band_pass = band + gain * high_pass
        low_pass = low + gain * band_pass
        band, low = band_pass + gain * high_pass, low_pass + gain * band_pass
        yield low_pass


def main() -> None:
    noise = random.Random(0)
    # A whole swing of the knob, and a last block that is short.
    dry = array("f", (noise.uniform(-1, 1) for _ in range(RATE // 2 + 5)))
    wet = array("f", subprocess.check_output([sys.argv[1], str(LOW), str(HIGH)], input=dry.tobytes()))
    errors = [abs(actual - expected) for actual, expected in zip(wet, reference(dry), strict=True)]
    print(f"the largest difference is {max(errors):.2g}")
    sys.exit(not all(error < 1e-4 for error in errors))


if __name__ == "__main__":
    main()
