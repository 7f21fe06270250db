"""What commands print besides their tables. Escape codes in the text that they quote are made harmless."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wakecast.core.errors import printable
from wakecast.io.files.remote import spell_path

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 20_000


class PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()]
        if record.exc_info:
            lines += self.formatException(record.exc_info).split("\n")
        return "\n".join(map(printable, lines))


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def say_facts(facts: dict[str, str]) -> None:
    """In two columns. A fact with no text is left out."""
    width = max(len(name) for name in facts)
    say(*(f"{name:{width}}  {text}" for name, text in facts.items() if text))


def wrote(path: Path, more: str = "") -> None:
    log.info("Wrote %s%s", spell_path(path), more)


def show_json(value: object) -> None:
    """Tables become lists of records."""
    print(_as_json(value))


def show_json_rows(tables: Iterable[pl.DataFrame]) -> None:
    """One list with the records of all tables. A record takes a kilobyte, so few are held at a time."""
    print("[", end="")
    separator = ""
    for table in tables:
        for rows in table.iter_slices(_RECORDS_AT_ONCE):
            print(separator, _as_json(rows).removeprefix("[").removesuffix("]"), sep="", end="")
            separator = ", "
    print("]")


def _as_json(value: object) -> str:
    from pydantic_core import to_json

    utf8_json = to_json(value, inf_nan_mode="null", fallback=lambda table: table.to_dicts())
    # Written again as ASCII, so that any terminal or pipe can take it.
    return json.dumps(json.loads(utf8_json))
