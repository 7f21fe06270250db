"""From one file or dataframe to batches of reports."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.files.paths import STANDARD_INPUT, spell_source
from wakecast.io.files.remote import downloaded
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.files.unpacking import Unpacker
from wakecast.io.formats.dataframes import read_dataframe
from wakecast.io.formats.detection import open_tables
from wakecast.io.formats.raw import RawTable, with_short_batches_joined
from wakecast.io.interpret.conversion import Batch, Interpreter
from wakecast.io.interpret.own_output import OwnOutputError
from wakecast.io.interpret.times import whole_times
from wakecast.io.layout import Hints, Layout
from wakecast.io.small_files import FEWEST_JOINED, SmallFile, by_header, in_groups, parse_joined

_LONGEST_CAUSE = 400  # characters, enough for advice with an example


@dataclass
class Findings:
    """Filled in as a source is parsed."""

    layouts: list[Layout] = field(default_factory=list)  # one per table of reports
    own_outputs: dict[str, str] = field(default_factory=dict)  # file that wakecast wrote: why it is skipped


def parse_dataframe(dataframe: object, hints: Hints, findings: Findings) -> Iterator[Batch]:
    layout = Layout("the dataframe")
    try:
        yield from _typed_batches(read_dataframe(dataframe, hints, layout), hints, layout, findings)
    except OwnOutputError as error:
        raise InputError(f"cannot read {layout.source}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"a column has a type that cannot be used: {first_line(error)}") from None


def parse_files(sources: Iterable[Path], hints: Hints, findings: Findings) -> Iterator[Batch]:
    with ExitStack() as stack:
        scratch = None
        for group in in_groups(sources):
            with _naming_errors(group[0]):
                scratch = scratch or stack.enter_context(scratch_folder())
            for files in by_header(group, hints):
                yield from _parse_alike(files, hints, findings, scratch)


def parse_group(hints: Hints, group: list[Path]) -> tuple[Findings, list[Batch]]:
    """For a worker of a cluster, which cannot fill in the caller's findings."""
    findings = Findings()
    return findings, list(parse_files(group, hints, findings))


def _parse_alike(files: list[SmallFile], hints: Hints, findings: Findings, scratch: Path) -> Iterator[Batch]:
    """As one table if they can be. Else in halves, until the odd file is parsed by itself."""
    if len(files) < FEWEST_JOINED:
        for file in files:
            with _naming_errors(file.path) as name:
                yield from _parse_file(file.path, name, hints, findings, scratch)
        return
    with _naming_errors(files[0].path):
        batches = parse_joined(files, hints, scratch)
    if batches is None:
        middle = len(files) // 2
        yield from _parse_alike(files[:middle], hints, findings, scratch)
        yield from _parse_alike(files[middle:], hints, findings, scratch)
    else:
        findings.layouts += [batch.layout for batch in batches]
        yield from batches


@contextmanager
def _naming_errors(source: Path) -> Iterator[str]:
    name = spell_source(source)
    try:
        yield name
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {name}: {first_line(error, _LONGEST_CAUSE)}") from None


def _parse_file(source: Path, name: str, hints: Hints, findings: Findings, scratch: Path) -> Iterator[Batch]:
    with (
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder,
        downloaded(source) as path,
    ):
        # Polars opens only regular files, and only names that this locale can spell.
        if path == STANDARD_INPUT or not (path.is_file() and str(path).isprintable()):
            stream = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
            path = Unpacker(Path(folder), packed_bytes=None).copy(stream, "stream")
        unpacker = Unpacker(Path(folder), packed_bytes=path.stat().st_size or 1)
        for plain in unpacker.files(path):
            tables_before = len(findings.layouts)
            try:
                for layout, table in open_tables(plain, name, hints, Path(folder)):
                    yield from _typed_batches(table, hints, layout, findings)
            except OwnOutputError as error:
                del findings.layouts[tables_before:]
                skipped_name = name if plain == path else f"a file in {name}"
                findings.own_outputs[skipped_name] = str(error)


def _typed_batches(table: RawTable, hints: Hints, layout: Layout, findings: Findings) -> Iterator[Batch]:
    def all_times() -> pl.Series:
        return whole_times(table.whole().select("^(date|time)$").unique().collect(engine="streaming"))

    findings.layouts.append(layout)
    interpreter = None
    for raw in with_short_batches_joined(table.batches):
        interpreter = interpreter or Interpreter(layout, hints, all_times, table.trusted)
        yield interpreter.typed(raw)
