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

_WIDTH_IN_A_PIPE = 160


def log_dropped(dropped: dict[str, int]) -> None:
    if dropped:
        log.info("Reports dropped: %s", spell_counts(dropped))


def plain(text: str) -> Text:
    """Text that is shown as it is: neither Rich's markup nor a terminal's escape codes have any effect."""
    return Text(printable(text))


def show(tables: Iterable[Table]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    for table in tables:
        console.print(plain(table.title), style="bold")
        console.print(_to_rich(table))
        if table.note:
            console.print(plain(table.note), style="dim")
        console.print()


def _to_rich(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(table.header):
        holds_words = table.text or number == 0
        drawn.add_column(plain(name), justify="left" if holds_words else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(plain, row))
    return drawn
