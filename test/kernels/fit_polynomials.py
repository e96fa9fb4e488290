"""Fits the polynomials of the vector functions, and prints include/wick/kernels/simd/coefficients.hpp."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

HEADER = """\
// The polynomials of the vector functions, lowest power first, as printed by test/kernels/fit_polynomials.py.
#pragma once

namespace wick::detail::kernels {

// clang-format off"""

FOOTER = """\
// clang-format on

}  // namespace wick::detail::kernels"""


@dataclass
class Target:
    """A function to approximate from `low` to `high`, with the least relative error."""

    name: str
    meaning: str
    function: Callable[[float], float]
    low: float
    high: float
    terms: int


def exp_remainder(r: float) -> float:
    return sum(r**power / math.factorial(power + 2) for power in range(20))


def exp2_slope(r: float) -> float:
    return math.expm1(r * math.log(2)) / r


def erf_ratio(square: float) -> float:
    return math.erf(math.sqrt(square)) / math.sqrt(square)


def scaled_erfc(u: float) -> float:
    t = u + 0.5
    x = 2 / t - 2
    return math.erfc(x) * math.exp(x * x) / t


def log_remainder(square: float) -> float:
    return sum((square / 4) ** n / (8 * n + 12) for n in range(30))


def sin_remainder(square: float) -> float:
    return -sum((-square) ** n / math.factorial(2 * n + 3) for n in range(12))


def cos_remainder(square: float) -> float:
    return -sum((-square) ** n / math.factorial(2 * n + 2) for n in range(12))


TARGETS = [
    Target("exp", "(exp(r) - 1 - r) / r^2 in r", exp_remainder, -0.35, 0.35, 6),
    Target("exp2", "(2^r - 1) / r in r", exp2_slope, -0.5, 0.5, 6),
    Target("erf", "erf(x) / x in x^2", erf_ratio, 0, 1, 7),
    Target(
        "erfc",
        "erfc(x) exp(x^2) / t in t - 1/2, where t = 2 / (2 + x)",
        scaled_erfc,
        -0.34,
        0.5,
        10,
    ),
    Target("log", "(2 atanh(r / 2) - r) / r^3 in r^2", log_remainder, 0, 0.45, 5),
    Target("sin", "(sin(r) - r) / r^3 in r^2", sin_remainder, 0, 0.68, 4),
    Target("cos", "(cos(r) - 1) / r^2 in r^2", cos_remainder, 0, 0.68, 4),
]


def fit(target: Target) -> tuple[list[float], float]:
    """Returns float32 coefficients and their largest relative error.

    Lawson's iteration moves the weight of a least-squares fit to where the error is
    largest, which converges on the minimax polynomial.
    """
    count = 2000
    nodes = np.cos(np.pi * (np.arange(count) + 0.5) / count)
    points = target.low + (target.high - target.low) * (nodes + 1) / 2
    values = np.array([target.function(float(point)) for point in points])
    basis = np.vander(points, target.terms, increasing=True) / values[:, None]
    weights = np.ones(count)
    for _ in range(100):
        roots = np.sqrt(weights)
        solution = np.linalg.lstsq(basis * roots[:, None], roots, rcond=None)[0]
        weights *= np.abs(basis @ solution - 1)
        weights /= weights.sum()
    rounded = solution.astype(np.float32)
    return [float(term) for term in rounded], float(np.abs(basis @ rounded - 1).max())


def main() -> None:
    print(HEADER)
    for target in TARGETS:
        terms, error = fit(target)
        print(f"/// {target.meaning}, from {target.low} to {target.high}.", end=" ")
        print(f"Relative error {error:.1e}.")
        print(f"inline constexpr float {target.name}_terms[] = {{")
        for first in range(0, len(terms), 5):
            print("    " + " ".join(f"{term:.8e}F," for term in terms[first:][:5]))
        print("};")
    print(FOOTER)


if __name__ == "__main__":
    main()
