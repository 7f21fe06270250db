import logging
import sys

import pytest

from wakecast.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, fairway, later):
    """Runs a command line in a folder that holds `past.csv` and `now.parquet`: its exit, output and log."""
    monkeypatch.chdir(tmp_path)
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logging.getLogger("wakecast"), name, getattr(logging.getLogger("wakecast"), name))
    fairway.write_csv("past.csv")
    later.write_parquet("now.parquet")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["wakecast", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
