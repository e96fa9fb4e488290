"""Checks that every relative link in the Markdown pages leads to a file, and to a heading if it names one."""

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


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in pages() for fault in broken_links(page)) or None)
