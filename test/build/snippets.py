"""Turns the C++ snippets of the manual into one test file, with a test case for each page.

    snippets.py FOLDER OUTPUT

A page in FOLDER takes part if it has the line in MARK. All its ```cpp blocks then read as one program. What starts
with `struct`, `template`, `namespace` or `using` in the first column goes to namespace scope; the other lines run in
order, and `assert` becomes a check. Errors name the page and its line.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MARK = "<!-- The tests compile and run the C++ on this page. -->"
DECLARATION = re.compile(r"(struct|template|namespace|using)\b")
END_OF_DECLARATION = re.compile(r"\S.*;\s*(//.*)?$|}")
PREAMBLE = """\
#include <doctest/doctest.h>
#include <wick/wick.hpp>
#define WICK_SNIPPET_ASSERT(...) CHECK(static_cast<bool>(__VA_ARGS__))
"""


def code_of(page: Path) -> Iterator[tuple[int, str]]:
    inside = False
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), 1):
        if line.startswith("```"):
            inside = line.rstrip() == "```cpp"
        elif inside:
            yield number, line


def located(page: Path, lines: dict[int, str]) -> str:
    """Only a gap gets a directive, since one may not stand among a macro's arguments."""
    return "".join(
        f"{line}\n" if number - 1 in lines else f'#line {number} "{page}"\n{line}\n' for number, line in lines.items()
    )


def test_of(page: Path) -> str:
    includes: list[str] = []
    declarations: dict[int, str] = {}
    statements: dict[int, str] = {}
    declaring = False
    for number, line in code_of(page):
        if line.startswith("#include"):
            includes.append(line + "\n")
            continue
        declaring = declaring or bool(DECLARATION.match(line))
        code = re.sub(r"\bassert\(", "WICK_SNIPPET_ASSERT(", line)
        (declarations if declaring else statements)[number] = code
        declaring = declaring and not END_OF_DECLARATION.match(line)
    if not any("WICK_SNIPPET_ASSERT" in statement for statement in statements.values()):
        sys.exit(f"{page}: no snippet has an assert, so its test could not fail")
    name = re.sub(r"\W", "_", page.stem)
    return (
        f"{''.join(includes)}namespace {{ namespace page_{name} {{\n{located(page, declarations)}"
        f'TEST_CASE("the snippets of {page.name} do what they say") {{\n{located(page, statements)}}}\n}}}}\n'
    )


def main() -> None:
    folder, output = (Path(argument).resolve() for argument in sys.argv[1:])
    pages = [page for page in sorted(folder.glob("*.md")) if MARK in page.read_text(encoding="utf-8")]
    if not pages:
        sys.exit(f"no page in {folder} has the line {MARK}")
    text = PREAMBLE + "".join(map(test_of, pages))
    # An unchanged file keeps its date, and so is not compiled again.
    if not output.exists() or output.read_text(encoding="utf-8") != text:
        output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
