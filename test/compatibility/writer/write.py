"""Adds files to ../files: `write.py PROGRAM NAME...`, where PROGRAM was built from write.cpp. It needs PyTorch."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fused
import integer
import models
import plain
import second
import spatial
import spectral
import streams
import torch
from text import Calls, Recipe

FOLDER = Path(__file__).resolve().parent.parent / "files"


def recipe_of(add_to: Callable[[Recipe], None], source: Path) -> Calls:
    recipe = Recipe()
    add_to(recipe)
    source.write_text("\n".join([*recipe.lines, ""]))
    return recipe.calls


# What write.cpp is to make, and a function that writes its source and gives the calls.
FILES: dict[str, tuple[str, Callable[[Path], Calls]]] = {
    "plain-1": ("recipe", partial(recipe_of, plain.add_to)),
    "spatial-1": ("recipe", partial(recipe_of, spatial.add_to)),
    "fused-1": ("recipe", partial(recipe_of, fused.add_to)),
    "plain-2": ("recipe", partial(recipe_of, second.add_to)),
    "integer-2": ("recipe", partial(recipe_of, integer.add_to)),
    "streams-2": ("recipe", partial(recipe_of, streams.add_to)),
    "spectral-2": ("recipe", partial(recipe_of, spectral.add_to)),
    "modules-1": ("modules", models.modules),
    "objects-1": ("objects", models.objects),
    "networks-1": ("networks", models.networks),
}


def write(program: str, name: str) -> None:
    if name not in FILES:
        sys.exit(f"{name} is not in FILES")
    if any(FOLDER.glob(f"{name}.*")) or f" {name}." in (FOLDER / "checksums").read_text():
        sys.exit(f"{name} exists, and a file is never written again: give the new one another name")
    kind, make = FILES[name]
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / f"{name}.calls").write_text("\n".join([*make(folder / "source").lines, ""]))
        subprocess.run([program, kind, folder / "source", folder / name], check=True)
        made = sorted(path.name for path in folder.glob(f"{name}.*"))
        for file in made:
            (FOLDER / file).write_bytes((folder / file).read_bytes())
    with (FOLDER / "checksums").open("a") as checksums:
        subprocess.run(["cksum", *made], cwd=FOLDER, stdout=checksums, check=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for argument in sys.argv[2:]:
        write(sys.argv[1], argument)
