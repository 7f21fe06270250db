"""Tells a plain file's format from its content."""

import re
from collections.abc import Iterator
from pathlib import Path

from wakecast.core.errors import InputError
from wakecast.io.formats import text
from wakecast.io.formats.dataframes import read_parquet
from wakecast.io.formats.delimited import read_delimited
from wakecast.io.formats.nmea.logs import read_log
from wakecast.io.formats.nmea.wrapped import AIS_SENTENCE, has_positions
from wakecast.io.formats.raw import RawTable
from wakecast.io.formats.records.files import read_json
from wakecast.io.formats.signatures import PARQUET, is_workbook, starts_with
from wakecast.io.formats.workbook import sheets_as_csv
from wakecast.io.layout import Hints, Layout

_JSON_START = r'\s*(\{\s*"|\[\s*[{\[])'
# A recording may begin with a greeting, or in the middle of a line.
_JSON_SOON = r'(?:[^\r\n]*+[\r\n]++){1,3}\[?\{".*[}\]]\s*[\r\n]'
_BARE_SENTENCE = r'[\r\n][^\r\n"{]*' + AIS_SENTENCE
_LONGEST_HEADER = 2**12


def open_tables(path: Path, source: str, hints: Hints, scratch: Path) -> Iterator[tuple[Layout, RawTable]]:
    """The one table in a file, or each in a workbook."""
    if starts_with(path, PARQUET):
        layout = Layout(source)
        yield layout, read_parquet(path, hints, layout)
    elif is_workbook(path):
        for sheet in sheets_as_csv(path, hints, scratch):
            layout = Layout(source)
            sample, _ = text.decode(text.sample_of(sheet), "utf-8")
            table = _open_lines(sheet, sample, hints, layout, scratch)
            layout.format = "an Excel sheet"
            yield layout, table
    else:
        layout = Layout(source)
        yield layout, _open_text(path, hints, layout, scratch)


def _open_text(path: Path, hints: Hints, layout: Layout, scratch: Path) -> RawTable:
    raw = text.sample_of(path)
    if not raw.strip():
        raise InputError("the file is empty")
    # Radio noise must not stop a log from being read, so a log's encoding is not looked for.
    sample, encoding = text.decode(raw, hints.encoding or "utf_8")
    if not _holds_sentences(sample, hints):
        sample, encoding = text.decode(raw, hints.encoding)
    if _is_json(sample):
        return read_json(text.as_utf8(path, sample, encoding, scratch), sample, hints, layout)
    text.check_lines(path)
    layout.format = f"text in {encoding.replace('_', '-')}"
    return _open_lines(text.as_utf8(path, sample, encoding, scratch), sample, hints, layout, scratch)


def _is_json(sample: str) -> bool:
    """gpsd greets in JSON, also when it goes on in NMEA."""
    begins_so = re.match(_JSON_START, sample) or re.match(_JSON_SOON, sample)
    return bool(begins_so) and not re.search(_BARE_SENTENCE, sample)


def _open_lines(path: Path, sample: str, hints: Hints, layout: Layout, scratch: Path) -> RawTable:
    if _holds_sentences(sample, hints):
        return read_log(path, sample, hints, layout)
    return read_delimited(path, sample, hints, layout, scratch)


def _holds_sentences(sample: str, hints: Hints) -> bool:
    """Whether the reports are AIS sentences. A table of positions may have its sentences in a column too."""
    sentence = re.search(AIS_SENTENCE, sample)
    if sentence is None:
        return False
    headers = sample[: sentence.start()].splitlines()
    return not any(has_positions(re.split("[,;\t|]", line[:_LONGEST_HEADER]), hints) for line in headers)
