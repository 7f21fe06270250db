import logging
import sys
from typing import NamedTuple

import pytest

from wakecast.cli.main import main


class Outcome(NamedTuple):
    exit: int | str  # 0, or the error message
    out: str
    log: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, fairway, later):
    """Runs a command line in a folder that holds `past.csv` and `now.parquet`."""
    monkeypatch.chdir(tmp_path)
    # The command line sets up logging; this undoes that after the test.
    logger = logging.getLogger("wakecast")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, name, getattr(logger, name))
    fairway.write_csv("past.csv")
    later.write_parquet("now.parquet")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["wakecast", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return Outcome(stop.value.code, printed.out, printed.err)

    return run
