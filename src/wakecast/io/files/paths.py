"""From what the user names, to files: folders, patterns and standard input."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from wakecast.core.errors import InputError, first_line
from wakecast.io.files.atomic import PathLike, with_home
from wakecast.io.files.remote import is_remote, list_files, spell_path

STANDARD_INPUT = Path("-")

_TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".psv",
    ".parquet",
    ".geoparquet",
    ".xlsx",
    ".json",
    ".jsonl",
    ".ndjson",
    ".geojson",
}
_NMEA_SUFFIXES = {".nmea", ".nm4", ".ais", ".aivdm"}
_ARCHIVE_SUFFIXES = {".zip", ".gz", ".bz2", ".xz", ".zst"}
_DATA_SUFFIXES = _TABLE_SUFFIXES | _NMEA_SUFFIXES | _ARCHIVE_SUFFIXES
_MAYBE_DATA_SUFFIXES = {".txt", ".log", ".dat", ""}
_HIDDEN_OR_NOTES = re.compile(r"(?i)(^|/)(\.[^./]|~\$|__MACOSX|(readme|licen[cs]e)[^/]*$)")


def expand(names: Iterable[PathLike]) -> list[Path]:
    """Every file meant, once each. Patterns are expanded here, since Windows' shells do not."""
    files: list[Path] = []
    for name in names:
        path = with_home(name)
        found, is_folder = _remote_files(path) if is_remote(path) else _local_files(path)
        if is_folder:
            found = _data_among(found, path)
        if not found:
            cause = "it holds no data file" if is_folder else "there is no such file"
            raise InputError(f"cannot read {spell_path(path)}: {cause}")
        files += found
    return list(dict.fromkeys(files))


def spell_source(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else spell_path(path)


def _remote_files(path: Path) -> tuple[list[Path], bool]:
    try:
        return list_files(path)
    except OSError as error:
        raise InputError(f"cannot read {spell_path(path)}: {first_line(error)}") from None


def _local_files(path: Path) -> tuple[list[Path], bool]:
    """The files that a name or pattern stands for, and whether it is a folder."""
    if path.is_dir():
        return [file for file in sorted(path.rglob("*")) if file.is_file()], True
    if path == STANDARD_INPUT or path.exists():
        return [path], False
    matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 - it may be absolute
    return [file for file in map(Path, sorted(matches)) if file.is_file()], False


def _data_among(files: list[Path], folder: Path) -> list[Path]:
    return [folder / name for name in likely_data([file.relative_to(folder).as_posix() for file in files])]


def likely_data(names: list[str]) -> list[str]:
    """Of a folder's or an archive's files, those that are data and not notes or hidden files."""
    visible = [name for name in names if not _HIDDEN_OR_NOTES.search(name)]
    for suffixes in (_DATA_SUFFIXES, _MAYBE_DATA_SUFFIXES):
        found = [name for name in visible if Path(name).suffix.lower() in suffixes]
        if found:
            return found
    return []
