"""Records which compiled functions each of `COMMANDS` calls, and with what types.

Run it after you add or rename such a function, or change its arguments.
"""

import json
import multiprocessing
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import CPUDispatcher

import wakecast
from wakecast.parallel.signatures import SIGNATURES_FILE, Spelling, full_name, spell

COMMANDS = ("predict", "encounters", "fill")
REPORTS = Path(wakecast.__file__).parent / "data" / "new-york-hour.parquet"


def record(command: str) -> dict[str, list[Spelling]]:
    """Numba tells of a function only at its first call, so each command needs a new process."""
    calls: dict[str, list[Spelling]] = {}
    on_first_call = CPUDispatcher._compile_for_args

    def note(dispatcher: Any, *arguments: Any) -> Any:
        calls.setdefault(full_name(dispatcher), [spell(numba.typeof(argument)) for argument in arguments])
        return on_first_call(dispatcher, *arguments)

    CPUDispatcher._compile_for_args = note
    getattr(wakecast, command)(REPORTS)
    return calls


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        calls = dict(zip(COMMANDS, pool.map(record, COMMANDS, chunksize=1), strict=True))
    recorded = {
        "commands": {command: list(calls[command]) for command in COMMANDS},
        "arguments": {name: types for command in COMMANDS for name, types in calls[command].items()},
    }
    Path(str(SIGNATURES_FILE)).write_text(json.dumps(recorded, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
