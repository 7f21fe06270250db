"""What commands print besides their tables. Escape codes in the text that they quote are made harmless."""

import json
import logging
from pathlib import Path

from wakecast.core.errors import printable
from wakecast.io.files.remote import spell_path

log = logging.getLogger(__name__)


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
    from pydantic_core import to_json

    utf8_json = to_json(value, inf_nan_mode="null", fallback=lambda table: table.to_dicts())
    # Written again as ASCII, so that any terminal or pipe can take it.
    print(json.dumps(json.loads(utf8_json)))
