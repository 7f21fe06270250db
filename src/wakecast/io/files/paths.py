"""From what the user names, to files: folders, patterns and standard input."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from wakecast.core.errors import InputError, first_line
from wakecast.io.files.atomic import PathLike
from wakecast.io.files.remote import is_remote, list_files, spell_path

STANDARD_INPUT = Path("-")

_DATA_SUFFIXES = {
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
_DATA_SUFFIXES |= {".nmea", ".nm4", ".ais", ".aivdm", ".zip", ".gz", ".bz2", ".xz", ".zst"}
_MAYBE_DATA_SUFFIXES = {".txt", ".log", ".dat", ""}


def expand(names: Iterable[PathLike]) -> list[Path]:
    """Every file meant, once each. Patterns are expanded here, since Windows' shells do not."""
    files: list[Path] = []
    for path in (Path(name).expanduser() for name in names):
        is_folder = path.is_dir()
        if is_remote(path):
            try:
                found, is_folder = list_files(path)
            except OSError as error:
                raise InputError(f"cannot read {spell_path(path)}: {first_line(error)}") from None
            found = _data_among(found, path) if is_folder else found
        elif is_folder:
            found = _data_among([file for file in sorted(path.rglob("*")) if file.is_file()], path)
        elif path == STANDARD_INPUT or path.exists():
            found = [path]
        else:
            matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 - it may be absolute
            found = [file for file in map(Path, sorted(matches)) if file.is_file()]
        if not found:
            cause = "it holds no data file" if is_folder else "there is no such file"
            raise InputError(f"cannot read {spell_path(path)}: {cause}")
        files += found
    return list(dict.fromkeys(files))


def _data_among(files: list[Path], folder: Path) -> list[Path]:
    return [folder / name for name in likely_data([file.relative_to(folder).as_posix() for file in files])]


def likely_data(names: list[str]) -> list[str]:
    """Of a folder's or an archive's files, those that are data and not notes or hidden litter."""
    litter = re.compile(r"(?i)(^|/)(\.[^./]|~\$|__MACOSX|(readme|licen[cs]e)[^/]*$)")
    for suffixes in (_DATA_SUFFIXES, _MAYBE_DATA_SUFFIXES):
        if found := [
            name for name in names if Path(name).suffix.lower() in suffixes and not litter.search(name)
        ]:
            return found
    return []
