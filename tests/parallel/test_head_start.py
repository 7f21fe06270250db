import importlib
import os
import subprocess
import sys
import time
from pkgutil import resolve_name

import make_signatures
import pytest

import wakecast
from wakecast.parallel import compiled, head_start
from wakecast.parallel.signatures import numba_type, signatures_for

LOOPS = """
from wakecast.parallel.compiled import compiled

@compiled
def first(number):
    return number + 1

@compiled
def last(number):
    return number + 2
"""


@pytest.fixture
def loops(tmp_path, monkeypatch):
    """Two functions that were never compiled. A third that is listed no longer exists."""
    (tmp_path / "new_loops.py").write_text(LOOPS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(compiled, "CORES", 2)
    listed = {f"new_loops:{name}": ["int64"] for name in ("first", "last", "removed")}
    monkeypatch.setattr(head_start, "signatures_for", lambda _: listed)
    yield importlib.import_module("new_loops")
    del sys.modules["new_loops"]


@pytest.fixture
def started(monkeypatch):
    processes = []

    def start(*arguments, **options):
        processes.append(subprocess.Popen(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(head_start, "Popen", start)
    return processes


def test_another_process_compiles_what_comes_later_and_then_ends(loops, started):
    with head_start.compiling_ahead("predict"):
        assert loops.first(1) == 2
        while not started:
            time.sleep(0.01)
        started[0].wait(timeout=120)
        assert loops.last(1) == 3
    assert loops.last.stats.cache_hits.total() == 1
    assert [process.returncode for process in started] == [0]

    with head_start.compiling_ahead("predict"):
        assert importlib.reload(loops).first(1) == 2
    assert len(started) == 1, "nothing is missing from the cache"


def test_the_command_compiles_all_if_no_process_can_start(loops, monkeypatch):
    monkeypatch.setattr(sys, "executable", "no-such-python")
    with head_start.compiling_ahead("predict"):
        assert (loops.first(1), loops.last(1)) == (2, 3)
    assert not compiled.on_cache_miss


@pytest.mark.parametrize("command", make_signatures.COMMANDS)
def test_the_recorded_signatures_are_those_in_use(command):
    getattr(wakecast, command)(make_signatures.REPORTS)
    for name, arguments in signatures_for(command).items():
        signature = tuple(map(numba_type, arguments))
        assert signature in resolve_name(name).signatures, f"{name}: run scripts/make_signatures.py"
