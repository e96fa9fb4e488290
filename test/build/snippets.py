"""Turns the C++ snippets of the manual into one test file, with a test case for each page.

    snippets.py FOLDER OUTPUT

A page in FOLDER takes part if it has the line in MARK. All its ```cpp blocks then read as one program. What starts
with `struct`, `template`, `namespace`, `using` or `inline` in the first column goes to namespace scope; the other lines
run in order, and `assert` becomes a check. Errors name the page and its line.

A comment on the line above a block says that it is something else:

    <!-- From PATH -->            a quotation, which links.py compares with that file
    <!-- Prints EXPRESSION -->    what `<<` writes for the expression at that point of the program

It fails for any other C++ block of the manual that no test compiles.
"""

import re
import sys
from pathlib import Path

from manual import ROOT, pages, parse

MARK = "<!-- The tests compile and run the C++ on this page. -->"
# test/build/meson.build compiles the two C++ blocks of the one, and test/build/check follows the other.
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
CPP = ("cpp", "c++")
DECLARATION = re.compile(r"(struct|template|namespace|using|inline)\b")
END_OF_DECLARATION = re.compile(r"\S.*;\s*(//.*)?$|}")
PREAMBLE = """\
#include <doctest/doctest.h>
#include <sstream>
#include <wick/import.hpp>
#define WICK_SNIPPET_ASSERT(...) CHECK(static_cast<bool>(__VA_ARGS__))

// What `<<` writes, without the namespaces that the test puts around a page's structs.
template <class T>
std::string printed(const T& value, const std::string& page) {
  std::ostringstream stream;
  stream << value;
  std::string text = stream.str();
  for (std::size_t at; (at = text.find("(anonymous namespace)")) != text.npos;) text.erase(at + 10, 1);
  for (std::size_t at; (at = text.find(page + "::")) != text.npos;) {
    const std::size_t start = text.find_last_of(" \\n", at) + 1;
    text.erase(start, at + page.size() + 2 - start);
  }
  return text;
}
"""


def untested_blocks(page: Path) -> list[str]:
    """For a page without the mark. Those under test/ are not part of the manual."""
    if page == TUTORIAL or page.is_relative_to(ROOT / "test"):
        return []
    blocks = [block for block in parse(page)[1] if block.language in CPP and not block.quoted]
    return [
        f"{page}:{block.first_line}: no test compiles this block: mark it or its page as {Path(__file__).name} says"
        for block in (blocks[2:] if page == README else blocks)
    ]


def located(page: Path, lines: dict[int, str]) -> str:
    """Only a gap gets a directive, since one may not stand among a macro's arguments."""
    return "".join(
        f"{line}\n" if number - 1 in lines else f'#line {number} "{page}"\n{line}\n' for number, line in lines.items()
    )


def test_of(page: Path) -> str:
    name = "page_" + re.sub(r"\W", "_", page.stem)
    includes: list[str] = []
    declarations: dict[int, str] = {}
    statements: dict[int, str] = {}
    declaring = False
    for block in parse(page)[1]:
        if block.note.startswith("Prints "):
            value = block.note.removeprefix("Prints ")
            statements[block.first_line] = f'CHECK(printed({value}, "{name}") == R"text({block.text})text");'
        if block.language not in CPP or block.quoted:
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
    if not any("WICK_SNIPPET_ASSERT" in statement for statement in statements.values()):
        sys.exit(f"{page}: no snippet has an assert, so its test could not fail")
    return (
        f"{''.join(includes)}namespace {{ namespace {name} {{\n{located(page, declarations)}"
        f'TEST_CASE("the snippets of {page.name} do what they say") {{\n{located(page, statements)}}}\n}}}}\n'
    )


def main() -> None:
    folder, output = (Path(argument).resolve() for argument in sys.argv[1:])
    marked = [page for page in sorted(folder.glob("*.md")) if MARK in parse(page)[0].values()]
    if not marked:
        sys.exit(f"no page in {folder} has the line {MARK}")
    if faults := [fault for page in pages() if page not in marked for fault in untested_blocks(page)]:
        sys.exit("\n".join(faults))
    text = PREAMBLE + "".join(map(test_of, marked))
    # An unchanged file keeps its date, and so is not compiled again.
    if not output.exists() or output.read_text(encoding="utf-8") != text:
        output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
