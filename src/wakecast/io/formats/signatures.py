"""Tells binary formats from their first bytes."""

import zipfile
from pathlib import Path

PARQUET = b"PAR1"
ZIP = b"PK\x03\x04"


def starts_with(path: Path, signature: bytes, offset: int = 0) -> bool:
    with path.open("rb") as file:
        return file.read(offset + len(signature))[offset:] == signature


def is_workbook(path: Path) -> bool:
    if not starts_with(path, ZIP):
        return False
    with zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()
