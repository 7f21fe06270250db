"""Compressed files, recognised by their content and unpacked to a scratch folder."""

import bz2
import gzip
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from wakecast.core.errors import InputError, first_line

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 32 * 2**30
# AIS tables shrink by 3 to 20 times. The floor lets small, repetitive files through.
MAX_EXPANSION, _EXPANSION_FLOOR_BYTES = 200, 2**26

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zstd.ZstdError,
    zlib.error,
    zipfile.BadZipFile,
    RuntimeError,
)


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def unpack(path: Path, scratch: Path) -> Iterator[Path]:
    """Each table in a file, as a plain file that lasts until the next is asked for."""
    opener = next((opener for magic, opener in _OPENERS.items() if starts_with(path, magic)), None)
    if not opener and not starts_with(path, b"PK\x03\x04"):
        yield path
        return
    allowed = left = min(max(path.stat().st_size * MAX_EXPANSION, _EXPANSION_FLOOR_BYTES), MAX_UNPACKED_BYTES)
    try:
        for number, packed in enumerate([opener(path)] if opener else _zip_members(path)):
            plain = scratch / f"unpacked-{number}"
            with packed, plain.open("wb") as out:
                while block := packed.read(2**22):
                    if (left := left - out.write(block)) < 0:
                        raise InputError(
                            f"it unpacks to more than {allowed >> 20:,} MiB, the limit for its size"
                        )
            yield plain
            plain.unlink()
    except _DAMAGE as error:
        raise InputError(f"the archive is cut short or damaged: {first_line(error)}") from None


def _zip_members(path: Path) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        files = [member for member in files if not PurePosixPath(member.filename).name.startswith(".")]
        tables = [member for member in files if member.filename.lower().endswith(_TABLE_SUFFIXES)]
        if not tables and len(files) != 1:
            raise InputError("the archive holds no CSV or Parquet file")
        yield from map(archive.open, tables or files)
