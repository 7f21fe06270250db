"""From one file or frame to batches of reports."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.files.paths import STANDARD_INPUT
from wakecast.io.files.remote import downloaded, spell_path
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.files.unpacking import Unpacker
from wakecast.io.formats.dataframes import read_frame
from wakecast.io.formats.detection import open_tables
from wakecast.io.formats.raw import RawTable, without_stub
from wakecast.io.interpret.results import ResultError
from wakecast.io.interpret.times import whole_times
from wakecast.io.interpret.values import Batch, Interpreter
from wakecast.io.layout import Hints, Layout


@dataclass
class Findings:
    """Filled in as a source is parsed."""

    layouts: list[Layout] = field(default_factory=list)  # one per table of reports
    results: dict[str, str] = field(default_factory=dict)  # file of wakecast's results: why it is skipped


def parse_frame(frame: object, hints: Hints, findings: Findings) -> Iterator[Batch]:
    layout = Layout("the data frame")
    try:
        yield from _typed(read_frame(frame, hints, layout), hints, layout, findings)
    except ResultError as error:
        raise InputError(f"cannot read {layout.source}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"a column has a type that cannot be used: {first_line(error)}") from None


def parse_files(sources: Iterable[Path], hints: Hints, findings: Findings) -> Iterator[Batch]:
    with ExitStack() as stack:
        scratch = None
        for source in sources:
            name = "standard input" if source == STANDARD_INPUT else spell_path(source)
            try:
                scratch = scratch or stack.enter_context(scratch_folder())
                yield from _parse_file(source, name, hints, findings, scratch)
            except (InputError, OSError, pl.exceptions.PolarsError) as error:
                raise InputError(f"cannot read {name}: {first_line(error, 400)}") from None


def parse_whole_file(hints: Hints, source: Path) -> tuple[Findings, list[Batch]]:
    findings = Findings()
    return findings, list(parse_files([source], hints, findings))


def _parse_file(source: Path, name: str, hints: Hints, findings: Findings, scratch: Path) -> Iterator[Batch]:
    with (
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder,
        downloaded(source) as path,
    ):
        # Polars opens only regular files, and only names that this locale can spell.
        if path == STANDARD_INPUT or not (path.is_file() and str(path).isprintable()):
            stream = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
            path = Unpacker(Path(folder), None).copy(stream, "stream")
        for plain in Unpacker(Path(folder), path.stat().st_size or 1).files(path):
            tables_before = len(findings.layouts)
            try:
                for layout, table in open_tables(plain, name, hints, Path(folder)):
                    yield from _typed(table, hints, layout, findings)
            except ResultError as error:
                del findings.layouts[tables_before:]
                findings.results[name if plain == path else f"a file in {name}"] = str(error)


def _typed(table: RawTable, hints: Hints, layout: Layout, findings: Findings) -> Iterator[Batch]:
    def all_times() -> pl.Series:
        return whole_times(table.whole().select("^(date|time)$").unique().collect(engine="streaming"))

    findings.layouts.append(layout)
    interpreter = None
    for raw in without_stub(table.batches):
        interpreter = interpreter or Interpreter(layout, hints, all_times, table.trusted)
        yield interpreter.typed(raw)
