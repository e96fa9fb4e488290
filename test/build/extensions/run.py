"""Adds a fusion, a weight format and an instruction set to a copy of the library, each as one row and one file.

    run.py COMPILER [FLAG...]

It fails if a row or a file compiles alone, or if main.cpp cannot use all three.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARY = HERE.parents[2] / "include/wick"
FUSION_ROW = """
    {"double_negation", {"neg"}, {}},
"""


def insert_line(path: Path, line: str, before: str) -> None:
    text = path.read_text(encoding="utf-8")
    start = text.rindex("\n", 0, text.index(before)) + 1
    path.write_text(f"{text[:start]}{line.strip()}\n{text[start:]}", encoding="utf-8")


@dataclass
class Extension:
    table: str
    row: str
    next_row: str
    file: str
    source: str
    includer: str
    part: str  # A header that holds it all.
    missing_file: str  # What the error says without the file, and without the row.
    missing_row: str

    def add_row(self, wick: Path) -> None:
        insert_line(wick / self.table, self.row, self.next_row)

    def add_file(self, wick: Path) -> None:
        (wick / self.file).write_text(self.source, encoding="utf-8")
        insert_line(wick / self.includer, f"#include <wick/{self.file}>", f"#include <wick/{Path(self.file).parent}/")


EXTENSIONS = [
    Extension(
        table="passes/fusion/table.hpp",
        row=FUSION_ROW,
        next_row='{"chain"',
        file="passes/fusion/double_negation.hpp",
        source=(HERE / "double_negation.hpp").read_text(encoding="utf-8"),
        includer="passes/fusion/fusion.ipp",
        part="passes/passes.ipp",
        missing_file="no matching function for call to 'rewrite",
        missing_row="outside the bounds of array 'wick::detail::fusions'",
    ),
    Extension(
        table="core/weight_type.hpp",
        row="X(i32, i32, 32) \\",
        next_row="X(bf16",
        file="kernels/quantized/i32.inc",
        source=(HERE / "i32.inc").read_text(encoding="utf-8"),
        includer="kernels/simd/reduced.inc",
        part="kernels/table.ipp",
        missing_file="use of deleted function",
        missing_row="'i32' is not a member of 'wick::detail::RowFormat'",
    ),
    Extension(
        table="platform/instruction_sets.hpp",
        row='{"plain", 0},',
        next_row='{"sse2"',
        file="kernels/simd/targets/plain.hpp",
        source=(LIBRARY / "kernels/simd/targets/portable.hpp").read_text(encoding="utf-8").replace("portable", "plain"),
        includer="kernels/simd/instruction_sets.hpp",
        part="kernels/table.ipp",
        missing_file="use of deleted function",
        missing_row="its row",
    ),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        wick = Path(folder, "wick")
        command = [sys.argv[1], f"-I{folder}", *sys.argv[2:]]
        for extension in EXTENSIONS:
            halves = [(extension.add_row, extension.missing_file), (extension.add_file, extension.missing_row)]
            for add, expected in halves:
                shutil.copytree(LIBRARY, wick)
                add(wick)
                check = [*command, "-fsyntax-only", "-xc++", "-include", f"wick/{extension.part}", os.devnull]
                errors = subprocess.run(check, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}).stderr
                if expected not in errors:
                    sys.exit(f"{extension.file}: expected an error with {expected!r}, but got:\n{errors[:2000]}")
                shutil.rmtree(wick)
        shutil.copytree(LIBRARY, wick)
        for extension in EXTENSIONS:
            extension.add_row(wick)
            extension.add_file(wick)
        subprocess.run([*command, str(HERE / "main.cpp"), "-pthread", "-o", f"{folder}/main"], check=True)
        subprocess.run([f"{folder}/main"], env={"WICK_ISA": "plain"}, check=True)


if __name__ == "__main__":
    main()
