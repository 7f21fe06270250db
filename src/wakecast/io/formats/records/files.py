"""A file of JSON: a value on each line, objects one after another, or one document."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.formats.raw import RawTable
from wakecast.io.formats.records import syntax
from wakecast.io.formats.records.decoder import JsonDecoder
from wakecast.io.formats.text import MIB, check_lines, line_blocks
from wakecast.io.layout import Hints, Layout

MAX_DOCUMENT_BYTES = 256 * MIB
# A line may be a snapshot of every ship in the world.
MAX_LINE_BYTES = 64 * MIB
_PEEK_BYTES = 1024

_AMBIGUOUS_DATE = r'"\d\d?[/-]\d\d?[/-]\d{4}[^"]*"'

_WHOLE_LINE = re.compile(r"\{.*\}$|\[\s*\{.*\]$")


def read_json(path: Path, sample: str, hints: Hints, layout: Layout) -> RawTable:
    """`path` is UTF-8, and `sample` is how it begins."""
    by_line = _is_by_line(path, sample)
    layout.format = "JSON lines" if by_line else "JSON"

    def all_times() -> pl.Series:
        dates = (lines.str.extract_all(_AMBIGUOUS_DATE).explode().unique() for lines in line_blocks(path))
        return pl.concat(dates).drop_nulls().str.strip_chars('"')

    def blocks(decoder: JsonDecoder) -> Iterator[list[pl.DataFrame]]:
        if by_line:
            yield from map(decoder.feed, line_blocks(path))
        else:
            yield decoder.decode(_document(path))

    def batches(layout: Layout) -> Iterator[pl.DataFrame]:
        decoder = JsonDecoder(hints, layout, all_times)
        has_reports = False
        for tables in filter(None, blocks(decoder)):
            has_reports = True
            yield pl.concat(tables, how="diagonal_relaxed")
        layout.skipped += decoder.sentence_faults
        if decoder.refusal and not has_reports:
            raise decoder.refusal

    return RawTable(batches(layout), lambda: pl.concat(batches(Layout("")), how="diagonal_relaxed").lazy())


def _is_by_line(path: Path, sample: str) -> bool:
    lines = [line.strip() for line in re.split("[\r\n]", sample) if line.strip()]
    if len(lines) == 1:
        # An envelope may be longer than the sample.
        with path.open("rb") as file:
            first = file.readline(MAX_LINE_BYTES)
            by_line = first.endswith(b"\n") and file.read(_PEEK_BYTES).lstrip()[:1] in (b"{", b"[")
    else:
        # A document opens a list on its first line and leaves it open.
        opens_list = lines[0].endswith("[") or (lines[0].startswith("[") and not lines[0].endswith("]"))
        whole = sum(bool(_WHOLE_LINE.match(line)) for line in lines)
        by_line = not opens_list and whole >= len(lines) / 2
    if by_line:
        check_lines(path, MAX_LINE_BYTES)
    return by_line


def _document(path: Path) -> pl.DataFrame:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"JSON of over {MAX_DOCUMENT_BYTES // MIB} MiB must have one message on each line")
    return syntax.parse_document(path.read_bytes())
