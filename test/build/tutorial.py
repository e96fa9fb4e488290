"""Follows docs/tutorial.md word for word, in an empty folder.

    tutorial.py FOLDER [PYTHON]

A block whose first line is a comment with a file's name becomes that file. An `sh` block is run, and must succeed
unless it ends with `# fails`. A `text` block is all that the commands before it print, where `...` stands for anything.
PYTHON has PyTorch. Without it, the block that starts with `python3` is left out, as the page allows.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from manual import ROOT, Block, parse

PAGE = ROOT / "docs/tutorial.md"
FILE_NAME = re.compile(r"(?://|#) (\w+\.\w+)")


def run(block: Block, folder: Path, python: str | None) -> str:
    """Runs a block's commands, and gives what they print."""
    commands = block.text.replace("/path/to/wick", shlex.quote(str(ROOT)))
    if commands.startswith("python3 "):
        if python is None:
            return ""
        commands = commands.replace("python3", shlex.quote(python), 1)
    if shutil.which("ccache"):
        commands = 'g++() { ccache g++ "$@"; }\n' + commands
    result = subprocess.run(
        ["bash", "-ec", commands],
        cwd=folder,
        env=os.environ | {"LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if (result.returncode != 0) != commands.endswith("# fails\n"):
        sys.exit(f"{PAGE}:{block.first_line}: the commands ended with status {result.returncode}:\n{result.stdout}")
    return result.stdout


def is_shown(block: Block, printed: str) -> bool:
    pattern = ".*".join(map(re.escape, block.text.strip().split("...")))
    return re.fullmatch(pattern, printed.strip(), re.DOTALL) is not None


def main() -> int:
    folder = Path(sys.argv[1])
    python = sys.argv[2] if len(sys.argv) > 2 else None
    folder.mkdir(parents=True)
    printed = ""
    matches = []
    for block in parse(PAGE)[1]:
        if block.language == "sh":
            printed = run(block, folder, python)
        elif block.language == "text":
            matches.append(is_shown(block, printed))
            if not matches[-1]:
                print(f"{PAGE}:{block.first_line}: the commands printed this instead:\n{printed}")
        elif name := FILE_NAME.fullmatch(block.lines[0]):
            (folder / name[1]).write_text(block.text, encoding="utf-8")
        else:
            sys.exit(f"{PAGE}:{block.first_line}: this block is no file, command or output")
    return int(not matches or not all(matches))


if __name__ == "__main__":
    sys.exit(main())
