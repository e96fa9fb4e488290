"""Checks that one case of a file in test/rejected does not compile, and what the compiler says about it.

    rejected.py FILE CASE COMPILER [FLAG...]

The file must compile as it stands, which is case 0. The other cases are written like this:

    #if CASE == 1        (or #elif)
    // error: TEXT       the diagnostics contain TEXT; at least one such line
    // lines: 20         optional: the diagnostics have at most 20 lines
    ...
    #endif
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def expected(source: str, case: str, key: str) -> Iterator[str]:
    """What follows each `// KEY: ` in a case."""
    inside = False
    for line in source.splitlines():
        if re.match(r"# *(if|elif|else|endif)", line):
            inside = re.search(rf"if CASE == {case}\b", line) is not None
        if inside and (found := re.search(f"// {key}: (.*)", line)):
            yield found[1]


def faults(source: str, case: str, compiles: bool, diagnostics: str) -> Iterator[str]:
    if case == "0":
        if not compiles:
            yield "it does not compile without a case"
        return
    if compiles:
        yield "it compiles"
    texts = list(expected(source, case, "error"))
    if not texts:
        yield 'the case has no "// error:" line'
    # Compilers quote the source, where an expectation would find itself.
    said = re.sub(r"// error: .*", "", diagnostics)
    yield from (f"the diagnostics lack: {text}" for text in texts if text not in said)
    lines = len(diagnostics.splitlines())
    for limit in expected(source, case, "lines"):
        if lines > int(limit):
            yield f"the diagnostics have {lines} lines, not at most {limit}"


def main() -> None:
    file, case, *compiler = sys.argv[1:]
    result = subprocess.run(
        [*compiler, "-fsyntax-only", file, *([] if case == "0" else [f"-DCASE={case}"])],
        env=os.environ | {"LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    print(result.stdout)
    source = Path(file).read_text(encoding="utf-8")
    sys.exit("\n".join(faults(source, case, result.returncode == 0, result.stdout)) or None)


if __name__ == "__main__":
    main()
