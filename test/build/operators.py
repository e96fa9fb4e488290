#!/usr/bin/env python3
"""Checks that the tables of docs/operators.md name exactly the operators and layers that the headers declare.

It reads the preprocessed <wick/wick.hpp> from standard input.
"""

import re
import sys

from declarations import declarations, library_code
from manual import ROOT

PAGE = ROOT / "docs/operators.md"


def declared(code: str) -> set[str]:
    """Functions that give tensors or take one first, and layers. A template that has aliases goes by those."""
    names, aliased = set(), set()
    for namespace, head in declarations(code):
        if namespace == "wick":
            function = re.search(r"([^(]*) (\w+)\((.*)", head) if "Tensor::" not in head else None
            if function and (re.search(r"\bTensor\b", function[1]) or function[3].startswith("detail::Input")):
                names.add(function[2])
        elif namespace == "wick::nn":
            if alias := re.search(r"\busing (\w+) = ([\w:]+)", head):
                names.add(f"nn::{alias[1]}")
                aliased.add(f"nn::{alias[2]}")
            elif layer := re.search(r"\b(?:struct|class) (\w+)(?: final)?(?: :.*)?$", head):
                names.add(f"nn::{layer[1]}")
    return {name for name in names - aliased if not name.endswith("Options")}


def documented(page: str) -> set[str]:
    """The names in the first column of the tables."""
    cells = re.findall(r"^\| (`.*?) \|", page, flags=re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`([\w:]+)[^`]*`", cell)}


def main() -> int:
    in_headers = declared(library_code(sys.stdin.read(), r"wick/(tensor|nn)/"))
    on_page = documented(PAGE.read_text())
    for name in sorted(in_headers - on_page):
        print(f"docs/operators.md lacks {name}")
    for name in sorted(on_page - in_headers):
        print(f"docs/operators.md names {name}, which no header declares")
    return int(in_headers != on_page)


if __name__ == "__main__":
    sys.exit(main())
