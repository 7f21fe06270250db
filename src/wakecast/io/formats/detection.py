"""Tells a plain file's format from its content."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from wakecast.core.errors import InputError
from wakecast.io.formats import text
from wakecast.io.formats.delimited import read_delimited
from wakecast.io.formats.frames import read_parquet
from wakecast.io.formats.json_messages import read_json
from wakecast.io.formats.raw import RawTable
from wakecast.io.formats.workbook import sheets_as_csv
from wakecast.io.layout import Hints, Layout
from wakecast.io.unpacking import is_workbook, starts_with

# At the start of a line, or after a tag block or a logger's stamp; not in a late column of a table.
_SENTENCE = r"(?<![^\r\n])(\\[^\r\n]*\\|[^,{\r\n]{0,40}(,[^,{\r\n]{0,2})?)[!$][A-Z]{2}VD[MO],\d,\d,"


def open_tables(path: Path, source: str, hints: Hints, scratch: Path) -> Iterator[tuple[Layout, RawTable]]:
    """The one table in a file, or each in a workbook."""
    if starts_with(path, b"PAR1"):
        yield (layout := Layout(source)), read_parquet(path, hints, layout)
    elif is_workbook(path):
        for sheet in sheets_as_csv(path, hints, scratch):
            layout, sample = Layout(source), text.decode(text.sample_of(sheet), "utf-8")[0]
            table = read_delimited(sheet, sample, hints, layout, scratch)
            layout.format = "an Excel sheet"
            yield layout, table
    else:
        yield (layout := Layout(source)), _open_text(path, hints, layout, scratch)


def _open_text(path: Path, hints: Hints, layout: Layout, scratch: Path) -> RawTable:
    raw = text.sample_of(path)
    if not raw.strip():
        raise InputError("the file is empty")
    # Radio noise must not stop a log from being read, so sentences are looked for before any decoding.
    if re.search(_SENTENCE.encode(), raw):
        text.check_lines(path)
        return _read_nmea(path, layout)
    sample, encoding = text.decode(raw, hints.encoding)
    if re.match(r'\s*(\{\s*"|\[\s*[{\[])', sample):
        return read_json(text.as_utf8(path, sample, encoding, scratch), sample, hints, layout)
    text.check_lines(path)
    path = text.as_utf8(path, sample, encoding, scratch)
    if re.search(_SENTENCE, sample):
        return _read_nmea(path, layout)
    layout.format = f"text in {encoding.replace('_', '-')}"
    return read_delimited(path, sample, hints, layout, scratch)


def _read_nmea(path: Path, layout: Layout) -> RawTable:
    # Only this format needs Numba, which is slow to import.
    from wakecast.io.formats.nmea.decoder import read_nmea

    return read_nmea(path, layout)
