"""Draws how many times as long as wick each peer takes.

usage: chart.py RESULTS.json docs/performance.svg
"""

import json
import math
import sys
from html import escape
from pathlib import Path

from report import duration

COLOURS = {
    "ONNX Runtime": "#0072b2",
    "TorchScript": "#d55e00",
    "ExecuTorch": "#009e73",
    "Eigen": "#cc79a7",
    "libtorch": "#e69f00",
}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 190, 690, 84, 12, 12


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


def draw(times: dict[str, dict[str, float]], processor: str) -> str:
    """`times` has the seconds of each contestant in each row. The scale is logarithmic, and bars start at wick."""
    ratios = {
        name: {peer: row[peer] / row["wick"] for peer in COLOURS if peer in row}
        for name, row in times.items()
        if "wick" in row and COLOURS.keys() & row
    }
    every = [0.5, 10, *(ratio for row in ratios.values() for ratio in row.values())]
    low, high = min(every) / 1.1, max(every)

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low)

    parts, y = [], TOP
    for name, row in ratios.items():
        middle = y + BAR * len(row) / 2 + 3
        parts += [text(12, middle, name), text(LEFT - 12, middle, duration(times[name]["wick"]), "end")]
        for peer, ratio in row.items():
            start, end = sorted((place(1), place(ratio)))
            parts.append(box(start, y, max(end - start, 1), BAR - 2, COLOURS[peer]))
            parts.append(text(end + 4, y + BAR - 3, f"{float(f'{ratio:.3g}'):g}"))
            y += BAR
        y += GAP

    frame = [box(0, 0, WIDTH, y, "white"), text(LEFT - 12, TOP - 12, "wick's time", "end")]
    frame.append(text(12, 20, f"Each peer's time divided by wick's, on {processor}. Above 1, wick is faster."))
    for index, (peer, colour) in enumerate(COLOURS.items()):
        frame += [box(12 + 120 * index, 34, 10, 10, colour), text(26 + 120 * index, 43, peer)]
    for tick in (0.01, 0.1, 0.5, 1, 2, 5, 10, 100, 1000):
        if low <= tick <= high:
            frame.append(box(place(tick) - 0.5, TOP - 8, 1, y - TOP, "#222" if tick == 1 else "#ddd"))
            frame.append(text(place(tick), TOP - 12, f"{tick:g}", "middle"))
    size = f'width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11" fill="#222">'
    return "\n".join([opening, *frame, *parts, "</svg>\n"])


def main(results_file: Path, chart_file: Path) -> None:
    results = json.loads(results_file.read_text())
    times = {row["name"]: {name: e["seconds"] for name, e in row["entries"].items()} for row in results["rows"]}
    chart_file.write_text(draw(times, results["processor"]), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
