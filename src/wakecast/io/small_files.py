"""Parses small delimited files with the same header as one table, since each table has a high fixed cost."""

import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.files.paths import STANDARD_INPUT
from wakecast.io.formats.delimited import is_delimited
from wakecast.io.formats.detection import open_tables
from wakecast.io.interpret import cells
from wakecast.io.interpret.conversion import ROW, Batch, Interpreter
from wakecast.io.interpret.time_checks import look_like_full_times
from wakecast.io.interpret.times import whole_times
from wakecast.io.layout import Hints, Layout

FEWEST_JOINED = 8

_SMALL_BYTES = 2**19
_GROUP_BYTES = 2**24


class SmallFile(NamedTuple):
    """Unless it is small, plain UTF-8 text with some rows, it has only its path."""

    path: Path
    header: bytes = b""
    body: bytes = b""  # ends with a line end


def in_groups(paths: Iterable[Path]) -> Iterator[list[Path]]:
    """Small files that follow each other, as many as fit in memory. Any other file is a group by itself."""
    group: list[Path] = []
    group_bytes = 0
    for path in paths:
        size = _size_if_small(path) or _GROUP_BYTES
        if group and group_bytes + size > _GROUP_BYTES:
            yield group
            group = []
            group_bytes = 0
        group.append(path)
        group_bytes += size
    if group:
        yield group


def by_header(group: list[Path], hints: Hints) -> Iterator[list[SmallFile]]:
    """The files of a group, in runs that have the same header."""
    may_join = len(group) >= FEWEST_JOINED and not hints.in_order and not hints.encoding
    files = map(_opened if may_join else SmallFile, group)
    return (list(run) for _, run in itertools.groupby(files, key=lambda file: file.header or file.path))


def parse_joined(files: list[SmallFile], hints: Hints, scratch: Path) -> list[Batch] | None:
    """A batch for each file. None if any of them needs a look of its own, as one with a fault does."""
    text = b"".join([files[0].header, *(file.body for file in files)])
    joined = scratch / "joined"
    joined.write_bytes(text)
    as_utf8 = replace(hints, encoding="ascii" if text.isascii() else "utf_8")
    bounds = np.cumsum([0, *(file.body.count(b"\n") for file in files)])
    try:
        [(layout, table)] = open_tables(joined, str(files[0].path), as_utf8, scratch)
        if not is_delimited(layout):
            return None
        raw = pl.concat(table.batches, how="vertical_relaxed")
        # A message column may hold serial numbers, which only show within one file.
        if len(raw) != bounds[-1] or "message" in raw.columns:
            return None
        interpreter = Interpreter(layout, hints, lambda: whole_times(raw), trusted=False)
        whole = interpreter.typed(raw.with_row_index(ROW))
    except InputError, pl.exceptions.PolarsError:
        return None
    first_rows = raw[bounds[:-1]]
    if interpreter.unreadable_cells or not _begin_plainly(first_rows, whole.reports["mmsi"].dtype):
        return None
    return _split(whole, files, np.searchsorted(whole.reports[ROW].to_numpy(), bounds).tolist())


def _size_if_small(path: Path) -> int | None:
    with suppress(OSError):
        if path != STANDARD_INPUT and path.is_file() and (size := path.stat().st_size) <= _SMALL_BYTES:
            return size
    return None


def _opened(path: Path) -> SmallFile:
    try:
        text = path.read_bytes()
        text.decode()
    except OSError, UnicodeDecodeError:
        return SmallFile(path)
    header, _, body = text.partition(b"\n")
    body = body.rstrip(b"\r\n")
    if not body or b"\0" in text or text.count(b"\r") != text.count(b"\r\n"):
        return SmallFile(path)
    return SmallFile(path, header + b"\n", body + b"\n")


def _begin_plainly(first_rows: pl.DataFrame, id_type: pl.DataType) -> bool:
    """A spreadsheet may have rounded the times or the ids of one file, and one may have ids of text."""
    ids = first_rows["mmsi"]
    has_odd_ids = id_type == pl.Int64 and len(cells.unreadable(ids, ids.cast(pl.Int64, strict=False)))
    return not has_odd_ids and look_like_full_times(whole_times(first_rows))


def _split(whole: Batch, files: list[SmallFile], bounds: list[int]) -> list[Batch]:
    """The first file's layout counts the skipped rows of all."""
    reports = whole.reports.drop(ROW)
    batches = [replace(whole, reports=reports.slice(0, bounds[1]))]
    for file, (start, stop) in zip(files[1:], itertools.pairwise(bounds[1:]), strict=True):
        layout = _layout_like(whole.layout, file.path)
        batches.append(replace(whole, reports=reports.slice(start, stop - start), layout=layout, joins=True))
    return batches


def _layout_like(first: Layout, path: Path) -> Layout:
    own_copies = {name: copy.copy(value) for name, value in vars(first).items()}
    return replace(Layout(**own_copies), source=str(path), skipped=Counter())
