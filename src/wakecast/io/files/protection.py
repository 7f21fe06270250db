"""What an output must never replace: an input, or any file of reports."""

import filecmp
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from wakecast.core.errors import OutputError
from wakecast.io.files.remote import downloaded, exists, is_remote, spell_path
from wakecast.io.formats.signatures import PARQUET

_STANDARD_INPUT = Path("-")
_HEADER_BYTES = 4096


def protect_inputs(path: Path, inputs: Sequence[Path]) -> None:
    # A folder or pattern may take in the last run's results, but they are never read as reports.
    # Places are the one result that is also an input.
    kind = _own_kind(path) if path.is_file() else None
    if kind and kind != "places":
        return
    protect_files(path, inputs)
    # It may be readable only with the options that the inputs are read with.
    header = _header_of(path)
    if header and not kind and any(_header_of(source) == header for source in inputs):
        raise _holds_reports_error(path)


def protect_files(path: Path, inputs: Sequence[Path]) -> None:
    """Whatever they hold."""
    if any(_is_same_file(path, source) for source in inputs):
        raise OutputError(f"will not write over the input {spell_path(path)}: choose another output")


def protect_reports(path: Path, over_tracks: bool) -> None:
    """With `over_tracks`, prepared tracks may be replaced."""
    if exists(path):
        with downloaded(path) as old:
            if _holds_reports(old) and not (over_tracks and _is_prepared(old)):
                raise _holds_reports_error(path)


def protect_reports_from(new: Path, path: Path) -> None:
    """Only prepared tracks replace prepared tracks, and only the same bytes replace other reports."""
    if not exists(path):
        return
    with downloaded(path) as old:
        if not _holds_reports(old) or (_is_prepared(old) and _is_prepared(new)):
            return
        if not filecmp.cmp(old, new, shallow=False):
            raise _holds_reports_error(path)


def _holds_reports_error(path: Path) -> OutputError:
    return OutputError(
        f"will not write over {spell_path(path)}, which holds reports: choose another output, or remove it"
    )


def _is_same_file(path: Path, source: Path) -> bool:
    if is_remote(path):
        return path == source
    try:
        source_status = os.fstat(sys.stdin.fileno()) if source == _STANDARD_INPUT else source.stat()
        return os.path.samestat(path.stat(), source_status)
    except OSError, ValueError:
        return False


def _header_of(path: Path) -> bytes:
    """The first line of a local text file. Empty for any other."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            line = file.readline(_HEADER_BYTES)
    except OSError:
        return b""
    is_binary = line.startswith(PARQUET) or b"\0" in line
    return b"" if is_binary else line.strip(b"{[ \r\n")


def _own_kind(path: Path) -> str | None:
    from wakecast.io.files.recognition import own_result_kind

    return own_result_kind(path)


def _holds_reports(path: Path) -> bool:
    # Imported here, because the readers load Polars, which is slow to import.
    from wakecast.io.files.recognition import holds_reports

    # A file that cannot be opened may hold anything, so this must raise.
    path.open("rb").close()
    return holds_reports(path)


def _is_prepared(path: Path) -> bool:
    import polars as pl

    from wakecast.io.formats.prepared import VERSION_KEY

    try:
        with path.open("rb") as file:
            return VERSION_KEY in pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError:
        return False
