"""What commands say besides their tables. Whatever it quotes cannot steer the terminal."""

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


def wrote(path: Path, more: str = "") -> None:
    log.info("Wrote %s%s", spell_path(path), more)


def show_json(value: object) -> None:
    """Tables become lists of records. It is all ASCII, so any terminal or pipe can take it."""
    from pydantic_core import to_json

    print(
        json.dumps(json.loads(to_json(value, inf_nan_mode="null", fallback=lambda table: table.to_dicts())))
    )
