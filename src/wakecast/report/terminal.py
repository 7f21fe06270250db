"""Tables in the terminal."""

import logging
from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from wakecast.core.errors import printable, spell_counts
from wakecast.report.tables import Table

log = logging.getLogger(__name__)


def log_dropped(dropped: dict[str, int]) -> None:
    if dropped:
        log.info("Reports dropped: %s", spell_counts(dropped))


def plain(text: str) -> Text:
    """Text that can neither style itself nor steer the terminal, whoever wrote it."""
    return Text(printable(text))


def show(tables: Iterable[Table]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 160
    for title, header, rows, note, text in tables:
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for number, name in enumerate(header):
            table.add_column(plain(name), justify="right" if number and not text else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(plain, row))
        console.print(plain(title), style="bold")
        console.print(table)
        console.print(plain(note), style="dim", end="\n\n" if note else "\n")
