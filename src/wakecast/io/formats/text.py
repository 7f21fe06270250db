"""A text file's encoding and lines."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import polars as pl

from wakecast.core.errors import InputError

MIB = 2**20
MAX_LINE_BYTES = MIB

_SAMPLE_BYTES = 2**16
_BLOCK_BYTES = 2**26
# A few ships' names are too little text to choose among a hundred encodings.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]


def sample_of(path: Path) -> bytes:
    with path.open("rb") as file:
        # End on a whole character: at a line's end, which in UTF-16 has a zero after it.
        sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
        if file.read(1) == b"\0":
            sample += b"\0"
    return sample


def decode(sample: bytes, encoding: str | None) -> tuple[str, str]:
    """The sample as text, and its encoding."""
    if encoding:
        return sample.decode(encoding, "replace").removeprefix("\ufeff"), encoding
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()
    if best is None:
        raise InputError(
            "it is not text (unless --encoding can name it), nor any other format that wakecast reads"
        )
    return str(best), best.encoding


def as_utf8(path: Path, text: str, encoding: str, scratch: Path) -> Path:
    """The file itself, or a copy with the encoding and the line ends that Polars reads."""
    if encoding in ("ascii", "utf_8") and not re.search("\r(?!\n)", text):
        return path
    with (
        path.open(encoding=encoding, errors="replace") as source,
        (scratch / "utf-8").open("w", encoding="utf-8") as target,
    ):
        shutil.copyfileobj(source, target)
    return scratch / "utf-8"


def check_lines(path: Path, most_bytes: int = MAX_LINE_BYTES) -> None:
    """Refuse an endless line before anything tries to hold it. Each probe stops at the first line end."""
    line_end = re.compile(b"[\r\n]")
    half = most_bytes // 2
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size - half, half):
            file.seek(start)
            if not line_end.search(file.readline(half)):
                raise InputError(
                    f"it has a line of about {most_bytes // MIB} MiB or more, which no report needs"
                )


def line_blocks(path: Path) -> Iterator[pl.Series]:
    """The lines of a UTF-8 file that are not blank, many at a time."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            yield split_lines(block)


def split_lines(block: bytes) -> pl.Series:
    if not block.isascii():
        block = block.decode("utf-8", "replace").encode()
    lines = pl.read_lines(block).to_series().str.strip_chars(" \t\r\0\ufeff")
    return lines.filter(lines != "")
