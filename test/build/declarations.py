"""Finds what the headers declare at namespace scope. They must be preprocessed, since macros declare much of it."""

import re
from collections.abc import Iterator

# Also directives. A quote inside a number only separates its digits.
LITERAL = re.compile(r"""^#.*|R"(\w*)\((?s:.*?)\)\1"|"(\\.|[^"\\])*"|\b\d[\w']*|'(\\.|[^'\\])+'""", re.MULTILINE)


def library_code(preprocessed: str, folders: str) -> str:
    """What comes from the files whose path matches `folders`, without literals."""
    pieces = re.split(r'^# \d+ "(.*)".*$', preprocessed, flags=re.MULTILINE)
    files = zip(pieces[1::2], pieces[2::2], strict=True)
    code = "".join(text for path, text in files if re.search(folders, path))
    return LITERAL.sub("", code)


def declarations(code: str) -> Iterator[tuple[str, str]]:
    """The namespace of each declaration that lies directly in one, and its text up to the first brace or semicolon.

    Those inside parentheses do not count.
    """
    scopes: list[str | None] = []
    start = depth = 0
    for mark in re.finditer(r"[(){};]", code):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth > 0 or mark[0] == ")":
            continue
        head, start = " ".join(code[start : mark.start()].split()), mark.end()
        if mark[0] != "}" and None not in scopes:
            yield "::".join(filter(None, scopes)), head
        if mark[0] == "{":
            # What an inline namespace holds belongs to the one around it.
            opened = re.fullmatch(r"namespace (.*)|inline namespace .*", head)
            scopes.append(opened[1] or "" if opened else None)
        elif mark[0] == "}":
            scopes.pop()
    if depth != 0 or scopes:
        raise ValueError("the brackets do not match, so declarations were missed")
