"""What commands say besides their tables."""

import json
import logging
from pathlib import Path

from wakecast.io.remote import spell_path

log = logging.getLogger(__name__)


def wrote(path: Path, more: str = "") -> None:
    log.info("Wrote %s%s", spell_path(path), more)


def show_json(value: object) -> None:
    """Tables become lists of records. It is all ASCII, so any terminal or pipe can take it."""
    from pydantic_core import to_json

    print(
        json.dumps(json.loads(to_json(value, inf_nan_mode="null", fallback=lambda table: table.to_dicts())))
    )
