"""What the checks of the manual know about Markdown: its pages, and their fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Block:
    language: str
    first_line: int
    note: str  # What an HTML comment on the line above the block says.
    lines: list[str]

    @property
    def quoted(self) -> Path | None:
        """The file that the note `From PATH` names."""
        return ROOT / self.note.removeprefix("From ") if self.note.startswith("From ") else None

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


def pages() -> list[Path]:
    folders = ("bench", "docs", "examples", "test")
    return [ROOT / "README.md", *sorted(page for folder in folders for page in (ROOT / folder).rglob("*.md"))]


def parse(page: Path) -> tuple[dict[int, str], list[Block]]:
    """The lines outside fenced blocks, by number, and the blocks."""
    prose: dict[int, str] = {}
    blocks: list[Block] = []
    inside = False
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), 1):
        if line.lstrip().startswith("```"):
            inside = not inside
            if inside:
                note = re.fullmatch(r"<!-- (.*) -->", prose.get(number - 1, "").strip())
                blocks.append(Block(line.strip().removeprefix("```"), number + 1, note[1] if note else "", []))
        elif inside:
            blocks[-1].lines.append(line)
        else:
            prose[number] = line
    return prose, blocks
