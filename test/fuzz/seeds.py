"""Writes the tests' exported models as seeds for a fuzzer: seeds.py SUFFIX FOLDER."""

import sys
import zipfile
from pathlib import Path

DATA = Path(__file__).parents[1] / "import/data"


def seed_of(path):
    """An archive becomes its entries in a row, as models.hpp reads them, without those that wick never opens."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if "/code/" not in name and "/sample_inputs/" not in name]
        return b"".join(b"@ENTRY@" + name.encode() + b"\n" + archive.read(name) for name in names)


for number, model in enumerate(sorted(DATA.rglob(f"*.{sys.argv[1]}"))):
    Path(sys.argv[2], f"seed{number}").write_bytes(seed_of(model))
