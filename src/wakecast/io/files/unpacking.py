"""Compressed files, recognised by their content and unpacked to a scratch folder."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import Path
from typing import IO, Any

from wakecast.core.errors import InputError, first_line
from wakecast.io.files.paths import likely_data
from wakecast.io.formats.signatures import ZIP, is_workbook, starts_with

MAX_UNPACKED_BYTES = 32 * 2**30  # at once
# AIS tables shrink by 3 to 20 times. The floor lets small, repetitive files through.
MAX_EXPANSION = 200
_EXPANSION_FLOOR_BYTES = 2**26
MAX_NESTING = 3

_BLOCK_BYTES = 2**22
_MIB = 2**20
_TAR_SIGNATURE = b"ustar"
_TAR_SIGNATURE_OFFSET = 257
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
    tarfile.TarError,
)


class Unpacker:
    """Unpacks one file, and the archives in it, a member at a time.

    The total must be in proportion to the file's size, which stops a bomb. What lies unpacked at any one
    time has a fixed limit, which spares the disk.
    """

    def __init__(self, scratch: Path, packed_bytes: int | None) -> None:
        """With no size, as for a stream, only the fixed limit applies."""
        self.scratch = scratch
        self._allowed_bytes = max(
            (packed_bytes or MAX_UNPACKED_BYTES) * MAX_EXPANSION, _EXPANSION_FLOOR_BYTES
        )
        self._total_bytes = 0
        self._held_bytes = 0

    def files(self, path: Path, depth: int = 0) -> Iterator[Path]:
        """Each plain file inside, which lasts until the next is asked for."""
        try:
            members = self._members(path)
            if members is None:
                yield path
                return
            if depth == MAX_NESTING:
                raise InputError(f"its archives are nested more than {MAX_NESTING} deep")
            for member in members:
                held_before = self._held_bytes
                plain = self.copy(member, f"unpacked-{depth}")
                yield from self.files(plain, depth + 1)
                plain.unlink()
                self._held_bytes = held_before
        except _DAMAGE as error:
            raise InputError(f"the archive is cut short or damaged: {first_line(error)}") from None

    def copy(self, stream: IO[bytes], name: str) -> Path:
        with stream, (self.scratch / name).open("wb") as out:
            while block := stream.read(_BLOCK_BYTES):
                self._count_bytes(len(block))
                out.write(block)
        return self.scratch / name

    def _count_bytes(self, size: int) -> None:
        self._check_limits(size, size)
        self._total_bytes += size
        self._held_bytes += size

    def _check_limits(self, in_all_bytes: int, at_once_bytes: int) -> None:
        if self._total_bytes + in_all_bytes > self._allowed_bytes:
            limit_mib = self._allowed_bytes // _MIB
            raise InputError(f"it unpacks to more than {limit_mib:,} MiB, the limit for its size")
        if self._held_bytes + at_once_bytes > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES // _MIB:,} MiB at once")

    def _members(self, path: Path) -> Iterator[Any] | None:
        """An open stream for each file in an archive. None if the file is no archive."""
        if is_workbook(path):
            with zipfile.ZipFile(path) as workbook:
                self._count_bytes(sum(member.file_size for member in workbook.infolist()))
            return None
        if starts_with(path, ZIP):
            return self._zip_members(path)
        if starts_with(path, _TAR_SIGNATURE, _TAR_SIGNATURE_OFFSET):
            return _tar_members(path)
        for signature, opener in _OPENERS.items():
            if starts_with(path, signature):
                return iter([opener(path)])
        return None

    def _zip_members(self, path: Path) -> Iterator[Any]:
        with zipfile.ZipFile(path) as archive:
            names = _data_members([member.filename for member in archive.infolist() if not member.is_dir()])
            # A zip states its sizes, so a bomb is refused before any of it is unpacked.
            sizes = [archive.getinfo(name).file_size for name in names]
            self._check_limits(sum(sizes), max(sizes))
            for name in names:
                try:
                    yield archive.open(name)
                except RuntimeError as error:  # A password, or a method that Python lacks.
                    raise InputError(first_line(error)) from None


def _tar_members(path: Path) -> Iterator[Any]:
    with tarfile.open(path, "r:") as archive:
        yield from map(
            archive.extractfile, _data_members([member.name for member in archive if member.isfile()])
        )


def _data_members(names: list[str]) -> list[str]:
    chosen = likely_data(names)
    if not chosen:
        raise InputError("the archive holds no data file")
    return chosen
