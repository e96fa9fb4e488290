"""Turns the C++ snippets of the manual into one test file, with a test case for each page.

    snippets.py FOLDER OUTPUT

A page in FOLDER takes part if it has the line in MARK. All its ```cpp blocks then read as one program. What starts
with `struct`, `template`, `namespace`, `using` or `inline` in the first column goes to namespace scope; the other lines
run in order, and `assert` becomes a check. Errors name the page and its line.

A comment on the line above a block says that it is something else:

    <!-- From PATH -->            a quotation from that source file, but for white space; `// ...` skips lines
    <!-- Prints EXPRESSION -->    what `<<` writes for the expression at that point of the program
"""

import re
import sys
from pathlib import Path

from manual import ROOT, Block, pages, parse

MARK = "<!-- The tests compile and run the C++ on this page. -->"
DECLARATION = re.compile(r"(struct|template|namespace|using|inline)\b")
END_OF_DECLARATION = re.compile(r"\S.*;\s*(//.*)?$|}")
PREAMBLE = """\
#include <doctest/doctest.h>
#include <sstream>
#include <wick/wick.hpp>
#define WICK_SNIPPET_ASSERT(...) CHECK(static_cast<bool>(__VA_ARGS__))
#define WICK_SNIPPET_PRINTS(value, text) CHECK((std::ostringstream{} << (value)).str() == text)
"""


def is_quotation(block: Block) -> bool:
    return block.note.startswith("From ")


def quotes_truly(block: Block) -> bool:
    source = ROOT / block.note.removeprefix("From ")
    pieces = ("".join(piece.split()) for piece in block.text.split("// ...\n"))
    pattern = ".*".join(map(re.escape, pieces))
    return source.is_file() and re.search(pattern, "".join(source.read_text(encoding="utf-8").split())) is not None


def faults_of(page: Path) -> list[str]:
    return [
        f"{page}:{block.first_line}: this is no true quotation: {block.note}"
        for block in parse(page)[1]
        if is_quotation(block) and not quotes_truly(block)
    ]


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
    for block in parse(page)[1]:
        if block.note.startswith("Prints "):
            value = block.note.removeprefix("Prints ")
            statements[block.first_line] = f'WICK_SNIPPET_PRINTS({value}, R"text({block.text})text");'
        if block.language != "cpp" or is_quotation(block):
            continue
        for number, line in enumerate(block.lines, block.first_line):
            if line.startswith("#include"):
                includes.append(line + "\n")
                continue
            code = re.sub(r"\bassert\(", "WICK_SNIPPET_ASSERT(", line)
            if not declaring and line.startswith("inline "):
                code = f"[[maybe_unused]] {code}"
            declaring = declaring or bool(DECLARATION.match(line))
            (declarations if declaring else statements)[number] = code
            declaring = declaring and not END_OF_DECLARATION.match(line)
    if not any("WICK_SNIPPET_" in statement for statement in statements.values()):
        sys.exit(f"{page}: no snippet has an assert, so its test could not fail")
    name = re.sub(r"\W", "_", page.stem)
    return (
        f"{''.join(includes)}namespace {{ namespace page_{name} {{\n{located(page, declarations)}"
        f'TEST_CASE("the snippets of {page.name} do what they say") {{\n{located(page, statements)}}}\n}}}}\n'
    )


def main() -> None:
    folder, output = (Path(argument).resolve() for argument in sys.argv[1:])
    marked = [page for page in sorted(folder.glob("*.md")) if MARK in parse(page)[0].values()]
    if not marked:
        sys.exit(f"no page in {folder} has the line {MARK}")
    if faults := [fault for page in pages() for fault in faults_of(page)]:
        sys.exit("\n".join(faults))
    text = PREAMBLE + "".join(map(test_of, marked))
    # An unchanged file keeps its date, and so is not compiled again.
    if not output.exists() or output.read_text(encoding="utf-8") != text:
        output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
