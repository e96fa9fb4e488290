"""Fits the polynomials of the vector functions, and prints include/wick/kernels/simd/coefficients.hpp."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import mpmath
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


def scaled_erfc_exactly(u: mpmath.mpf) -> mpmath.mpf:
    x = 2 / (u + 0.5) - 2
    return mpmath.erfc(x) * mpmath.exp(x * x) / (u + 0.5)


def series(term: Callable[[int], mpmath.mpf]) -> Callable[[float], float]:
    return lambda x: mpmath.fsum(term(n) * x**n for n in range(60))


# The same functions for f64, which need more digits than NumPy has. Interpolation at Chebyshev's points fits them.
ONE, FACTORIAL = mpmath.mpf(1), mpmath.factorial
TARGETS_F64 = [
    Target("exp", "(exp(r) - 1 - r) / r^2 in r", series(lambda n: 1 / FACTORIAL(n + 2)), -0.35, 0.35, 11),
    Target(
        "erf",
        "erf(x) / x in x^2",
        series(lambda n: 2 * (-1) ** n / mpmath.sqrt(mpmath.pi) / FACTORIAL(n) / (2 * n + 1)),
        0,
        1,
        13,
    ),
    Target("erfc", TARGETS[3].meaning, scaled_erfc_exactly, -0.44, 0.5, 26),
    Target("log", TARGETS[4].meaning, series(lambda n: ONE / 4**n / (8 * n + 12)), 0, 0.45, 11),
    Target("sin", TARGETS[5].meaning, series(lambda n: -((-1) ** n) / FACTORIAL(2 * n + 3)), 0, 0.62, 7),
    Target("cos", TARGETS[6].meaning, series(lambda n: -((-1) ** n) / FACTORIAL(2 * n + 2)), 0, 0.62, 7),
    Target("atan", "(atan(t) - t) / t^3 in t^2", series(lambda n: -((-ONE) ** n) / (2 * n + 3)), 0, 0.172, 12),
]


def print_f64(target: Target) -> None:
    with mpmath.workdps(60):
        terms, error = mpmath.chebyfit(target.function, [target.low, target.high], target.terms, error=True)
    print(f"/// {target.meaning}, from {target.low} to {target.high}. Error {float(error):.1e}.")
    print(f"inline constexpr double {target.name}_terms_f64[] = {{")
    for first in range(0, len(terms), 4):
        print("    " + " ".join(f"{float(term):.16e}," for term in terms[::-1][first:][:4]))
    print("};")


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
    for target in TARGETS_F64:
        print_f64(target)
    print(FOOTER)


if __name__ == "__main__":
    main()
