"""Checks that each folder of include/wick includes only what layers.txt allows it.

    layers.py COMPILER [FLAG...]

It reads the compiler's dependency output. Boost lies in the system path, so a successful compile would prove nothing.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from manual import ROOT

LIBRARY = ROOT / "include/wick"
ROWS = [line.split() for line in (ROOT / "test/build/layers.txt").read_text(encoding="utf-8").splitlines()]
RULES = {row[0]: row[1:] for row in ROWS if row and not row[0].startswith("#")}


def reachable_from(layer: str) -> set[str]:
    return {layer}.union(*map(reachable_from, RULES.get(layer, [])))


def included_by(headers: list[Path], compiler: list[str]) -> Iterator[str]:
    """The files of wick and Boost that the headers reach, as `core/shape.hpp` or `boost/mp11.hpp`."""
    source = "".join(f'#include "{header}"\n' for header in headers)
    command = [*compiler, "-std=c++20", f"-I{LIBRARY.parent}", "-xc++", "-M", "-"]
    rule = subprocess.check_output(command, input=source, text=True)
    for word in re.split(r"(?<!\\)\s+", rule):
        path = Path(word.replace("\\ ", " ")).resolve()
        if path.is_relative_to(LIBRARY):
            if path not in headers:
                yield str(path.relative_to(LIBRARY))
        elif "boost" in path.parts:
            yield "/".join(path.parts[path.parts.index("boost") :])


def faults(name: str, layer: str, headers: list[Path], compiler: list[str]) -> Iterator[str]:
    if layer not in RULES:
        yield f"{layer} is not in test/build/layers.txt"
        return
    allowed = reachable_from(layer)
    switch = ["-DWICK_SEPARATE_COMPILATION"] if layer == "src" else []
    if beyond := [file for file in included_by(headers, compiler + switch) if file.split("/")[0] not in allowed]:
        yield f"{name} may reach only {', '.join(sorted(allowed))}, but includes {', '.join(beyond[:10])}"


def main() -> None:
    compiler = sys.argv[1:]
    runtime = ["runtime.hpp", "src/kernels.hpp", "src/runtime.hpp", "src/require_switch.hpp", "src/c.hpp", "c.h"]
    found = list(faults("runtime.hpp", "runtime", [LIBRARY / name for name in runtime], compiler))
    for folder in sorted(filter(Path.is_dir, LIBRARY.iterdir())):
        found += faults(folder.name, folder.name, sorted(folder.rglob("*.hpp")), compiler)
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
