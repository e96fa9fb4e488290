"""Checks what the Markdown pages refer to.

A relative link must lead to a file, and to a heading if it names one. A block below the line `<!-- From PATH -->` must
be in that file, but for white space; a line that is only `// ...` stands for any others.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from manual import ROOT, pages, parse


def anchors(page: Path) -> Iterator[str]:
    """As GitHub makes them from headings."""
    seen: Counter[str] = Counter()
    for line in parse(page)[0].values():
        if heading := re.fullmatch(r"#+ (.*)", line):
            text = re.sub(r"\]\([^)]*\)", "", heading[1])
            anchor = re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def broken_links(page: Path) -> Iterator[str]:
    for number, line in parse(page)[0].items():
        for link in re.findall(r"\]\(([^)\s]*)\)", re.sub(r"`[^`]*`", "", line)):
            if re.match(r"\w+:", link):
                continue
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or not target.is_relative_to(ROOT):
                yield f"{page.relative_to(ROOT)}:{number}: there is no file {path}"
            elif anchor and (target.suffix != ".md" or anchor not in anchors(target)):
                yield f"{page.relative_to(ROOT)}:{number}: there is no heading {link}"


def false_quotations(page: Path) -> Iterator[str]:
    for block in parse(page)[1]:
        if source := block.quoted:
            pattern = ".*".join(re.escape("".join(piece.split())) for piece in block.text.split("// ...\n"))
            if not source.is_file() or not re.search(pattern, "".join(source.read_text(encoding="utf-8").split())):
                yield f"{page.relative_to(ROOT)}:{block.first_line}: this is not in {source.relative_to(ROOT)}"


if __name__ == "__main__":
    faults = [fault for page in pages() for fault in (*broken_links(page), *false_quotations(page))]
    sys.exit("\n".join(faults) or None)
