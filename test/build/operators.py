#!/usr/bin/env python3
"""Checks that the tables of docs/operators.md name exactly the operators and layers that the headers declare.

It reads the preprocessed <wick/wick.hpp> from standard input, since macros declare many of them.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/operators.md"


def library_code(preprocessed: str) -> str:
    """What comes from the folders tensor and nn, without literals."""
    pieces = re.split(r'^# \d+ "(.*)".*$', preprocessed, flags=re.MULTILINE)
    files = zip(pieces[1::2], pieces[2::2], strict=True)
    code = "".join(text for path, text in files if re.search(r"wick/(tensor|nn)/", path))
    return re.sub(r"""^#.*|"(\\.|[^"\\])*"|'(\\.|[^'\\])'""", "", code, flags=re.MULTILINE)


def declarations(code: str) -> Iterator[tuple[str, str]]:
    """The namespace of each declaration that lies directly in one, and its text up to the first brace or semicolon."""
    scopes: list[str | None] = []
    for text, mark in re.findall(r"([^{};]*)([{};])", code):
        head = " ".join(text.split())
        if mark != "}" and None not in scopes:
            yield "::".join(map(str, scopes)), head
        if mark == "{":
            scopes.append(head.removeprefix("namespace ") if head.startswith("namespace ") else None)
        elif mark == "}":
            scopes.pop()


def declared(code: str) -> set[str]:
    """Functions that give tensors or take one first, and layers. A template that has aliases goes by those."""
    names, aliased = set(), set()
    for namespace, head in declarations(code):
        if namespace == "wick":
            function = re.search(r"(?:constexpr|inline) ([^(]*) (\w+)\((.*)", head) if "Tensor::" not in head else None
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
    in_headers, on_page = declared(library_code(sys.stdin.read())), documented(PAGE.read_text())
    for name in sorted(in_headers - on_page):
        print(f"docs/operators.md lacks {name}")
    for name in sorted(on_page - in_headers):
        print(f"docs/operators.md names {name}, which no header declares")
    return int(in_headers != on_page)


if __name__ == "__main__":
    sys.exit(main())
