"""Checks that the reference holds, in backticks, every name that is declared in one of wick's public namespaces.

It reads the preprocessed headers from standard input. A public name is for ever, so one that is not worth describing
belongs in wick::detail.
"""

import re
import sys

from declarations import declarations, library_code
from manual import ROOT, parse

NUMPY = ROOT / "docs/numpy.md"
REFERENCE = [*sorted(ROOT.glob("docs/reference/*.md")), ROOT / "docs/operators.md", NUMPY]


def without(pattern: str, text: str) -> str:
    """Removes nested brackets from the inside out."""
    while (shorter := re.sub(pattern, " ", text)) != text:
        text = shorter
    return text


def names_in(head: str) -> list[str]:
    """What a declaration introduces. An operator has no name to look up, and a qualified name was declared before."""
    head = re.sub(r"\(", "@(", head)
    head = without(r"@?\[\[[^]]*]]|(?<=\()[^()]*\([^()]*\)", head)
    head = re.sub(r"\b(__attribute__|alignas|decltype|requires) ?@\([^()]*\)|\([^()]*\)", " ", head)
    if not re.match(r"\s*\w", head) or re.search(r"\b(operator|static_assert)\b|^(inline )?namespace [\w:]+$", head):
        return []
    head = without(r"<[^<>]*>", head.replace("->", " "))
    if head.startswith("using ") and "=" not in head:
        return re.findall(r"(\w+)\s*(?:,|$)", head)
    name = re.search(r"(::\s*~?)?(\w+)\s*(@|=|\[|:(?!:)|final\b|$)", head)
    return [name[2]] if name and not name[1] and name[2] != "requires" else []


def declared(preprocessed: str) -> set[tuple[str, str]]:
    return {
        (namespace, name)
        for namespace, head in declarations(library_code(preprocessed, r"include/wick/"))
        if re.fullmatch(r"wick(::(?!detail\b)\w+)*", namespace)
        for name in names_in(head)
    }


def main() -> int:
    held = {
        page: set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]*`", "\n".join(parse(page)[0].values())))))
        for page in REFERENCE
    }
    anywhere = set().union(*held.values())
    names = declared(sys.stdin.read())
    if ("wick", "Tensor") not in names:
        sys.exit("the input is not the preprocessed library")
    missing = sorted(
        f"{namespace}::{name}"
        for namespace, name in names
        if name not in (held[NUMPY] if namespace == "wick::np" else anywhere)
    )
    for name in missing:
        print(f"the reference lacks {name}: describe it there, or move it into wick::detail")
    return int(bool(missing))


if __name__ == "__main__":
    sys.exit(main())
