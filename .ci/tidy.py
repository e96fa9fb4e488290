"""Runs clang-tidy on a part of the C++ code: `library`, `low_level`, `programs`, `tests_1` or `tests_2`.

Every check walks every header that a file includes, precompiled or not, and that takes most of the time. So each part
is one unit, in which a namespace around each file keeps two folders' helpers, or two programs' `main`, apart.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Compiler warnings are left to the builds.
FLAGS = """-std=c++20 -w -Iinclude -Itest -Iexamples -isystem /usr/include/eigen3 -DWICK_SEPARATE_COMPILATION
    -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS -DWICK_USE_ZLIB -DWICK_SOURCE_FOLDER="." -DWICK_SHARED_FOLDER="." """
# These need a header that the build writes, a peer (`.ci/full peers` has those), a board, Windows, a `main` of a
# library's, or a changed copy of wick.
LEFT_OUT = re.compile(
    r"to_cpp_check|onnxruntime|libtorch_module|firmware[/.]|fuzz/main/|test/main\.cpp|/extensions/|build/windows"
)
PROGRAM = re.compile(r"(examples|bench|test/(build|packaging|rejected|compatibility/writer))/")
NEEDS_GLOBAL_SCOPE = re.compile(r"^(namespace [a-z_:]+ \{|WICK_ADAPT|WICK_CLASS|template <>)|operator new", re.M)


def part_of(file: Path) -> str | None:
    name = str(file.relative_to(ROOT))
    if name.startswith(("include/", "test/support/")):
        return "library"
    if file.suffix != ".cpp" or LEFT_OUT.search(name):
        return None
    if PROGRAM.match(name):
        return "programs"
    low_level = file.with_name("meson.build").read_text(encoding="utf-8").partition("low_level_sources")[2]
    if f"'{file.name}'" in low_level:
        return "low_level"
    # Two halves, since one unit would need twice the memory.
    return "tests_1" if name < "test/p" else "tests_2"


def includes_of(file: Path, text: str) -> Iterator[str]:
    for name in re.findall(r'^#include ([<"].*[>"])', text, re.M):
        neighbour = file.parent / name[1:-1]
        yield f'#include "{neighbour}"\n' if name[0] == '"' and neighbour.is_file() else f"#include {name}\n"


def unit_of(part: str) -> str:
    """The files' own includes come first, so that they are skipped inside the namespaces."""
    files = (file for folder in ("include", "test", "examples", "bench") for file in (ROOT / folder).rglob("*.[ch]pp"))
    includes: set[str] = set()
    wrapped, unwrapped = "", ""
    for number, file in enumerate(sorted(file for file in files if part_of(file) == part)):
        text = file.read_text(encoding="utf-8")
        if part == "library" or NEEDS_GLOBAL_SCOPE.search(text):
            unwrapped += f'#include "{file}"\n'
        else:
            includes.update(includes_of(file, text))
            wrapped += f'namespace file_{number} {{\n#include "{file}"\n}}\n'
    if not wrapped and not unwrapped:
        sys.exit(f"there is no part named {part}")
    return "".join(sorted(includes)) + wrapped + unwrapped


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        unit = Path(folder, "unit.cpp")
        unit.write_text(unit_of(sys.argv[1]), encoding="utf-8")
        command = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", str(unit), "--", *FLAGS.split()]
        return subprocess.run(command, cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
