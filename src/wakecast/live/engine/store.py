"""What a watch keeps across restarts: alerts, posts and snoozes in SQLite, and its passages in a file."""

import datetime as dt
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple
from typing import Any

from pydantic_core import to_jsonable_python

from wakecast.alerts.book import Alert
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.core.errors import ModelFileError, OutputError, first_line
from wakecast.io.files.atomic import PathLike, make_folder
from wakecast.io.files.tensor_file import TensorFormat
from wakecast.live.engine.snoozes import Snooze
from wakecast.live.sinks.outbox import Post
from wakecast.memory.passages import Passages

# Each takes the database from one format to the next.
_MIGRATIONS = (
    "CREATE TABLE alerts (id INTEGER PRIMARY KEY, alert TEXT)",
    "CREATE TABLE posts (id INTEGER PRIMARY KEY, body BLOB)",
    "CREATE TABLE snoozes (mmsi PRIMARY KEY, name TEXT, since_s REAL, until_s REAL)",
    """UPDATE alerts SET alert = json_insert(alert, '$.latest.hulls', NULL, '$.worst.hulls', NULL)
    WHERE iif(json_valid(alert), json_extract(alert, '$.latest.kind'), NULL) = 'encounter'""",
)
VERSION = len(_MIGRATIONS)
MAX_ALERTS = 5000
MAX_MINUTES = 1_000_000

# An open alert stays, however old it is, or a restart would lose it.
_DROP_OLD_ALERTS = """DELETE FROM alerts
    WHERE id <= (SELECT max(id) FROM alerts) - ? AND json_extract(alert, '$.closed_s') IS NOT NULL"""

_PASSAGES = TensorFormat("route store", 1)


class Store:
    def __init__(self, folder: PathLike) -> None:
        self.folder = make_folder(folder)
        self._passages_path = self.folder / "routes.safetensors"
        try:
            self._database = sqlite3.connect(
                self.folder / "alerts.sqlite", timeout=0, check_same_thread=False
            )
            # The lock is the operating system's, so it goes with the process, however that ends.
            self._database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            self._migrate()
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another server is using it: give this one its own --store" if busy else first_line(error)
            raise OutputError(f"cannot open the store {self.folder}: {cause}") from None
        for scratch in self.folder.glob(".????????????.part"):
            scratch.unlink()  # left by a kill in the middle of a write

    def alerts(self) -> list[Alert]:
        with self._reading() as database:
            rows = database.execute("SELECT alert FROM alerts ORDER BY id").fetchall()
            return [Alert(**json.loads(text, object_hook=_with_times)) for (text,) in rows]

    def posts(self) -> list[Post]:
        with self._reading() as database:
            return [Post(*row) for row in database.execute("SELECT id, body FROM posts ORDER BY id")]

    def snoozes(self) -> list[Snooze]:
        with self._reading() as database:
            return [Snooze(*row) for row in database.execute("SELECT * FROM snoozes")]

    def passages(self) -> Passages | None:
        if not self._passages_path.exists():
            return None
        _, arrays = _PASSAGES.read(self._passages_path)
        return Passages.restore(arrays)

    def save_alerts(self, alerts: Iterable[Alert], new_posts: Iterable[Post], first_waiting: int) -> None:
        """Posts before the id `first_waiting` are done with."""
        rows = [(alert.id, _as_json(alert)) for alert in alerts]
        with self._writing() as database:
            database.executemany("REPLACE INTO alerts VALUES (?, ?)", rows)
            database.execute(_DROP_OLD_ALERTS, [MAX_ALERTS])
            database.executemany("REPLACE INTO posts VALUES (?, ?)", new_posts)
            database.execute("DELETE FROM posts WHERE id < ?", [first_waiting])

    def save_snoozes(self, snoozes: Iterable[Snooze]) -> None:
        with self._writing() as database:
            database.execute("DELETE FROM snoozes")
            database.executemany("INSERT INTO snoozes VALUES (?, ?, ?, ?)", map(astuple, snoozes))

    def save_passages(self, passages: Passages) -> None:
        _PASSAGES.write(self._passages_path, {}, passages.state())

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._database
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise ModelFileError(f"the store {self.folder} is damaged: {first_line(error)}") from None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            with self._database as database:
                yield database
        except sqlite3.Error as error:
            raise OutputError(f"cannot write to the store {self.folder}: {first_line(error)}") from None

    def _migrate(self) -> None:
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise ModelFileError(f"the store {self.folder} is from a newer wakecast: upgrade wakecast")
        # Alerts change every second, and waiting for the disk each time would hold up the forecasts.
        self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        if version < VERSION:
            steps = "; ".join(_MIGRATIONS[version:])
            self._database.executescript(f"BEGIN; {steps}; PRAGMA user_version = {VERSION}; COMMIT")


def _as_json(alert: Alert) -> str:
    fields = asdict(alert)
    del fields["title"]
    return json.dumps(fields, default=to_jsonable_python)


def _with_times(fields: dict[str, Any]) -> dict[str, Any]:
    """A user's rule may have a detail of the same name, with any value."""
    if fields.get("kind") == EncounterRule.kind and "closest_time" in fields:
        fields["closest_time"] = dt.datetime.fromisoformat(fields["closest_time"])
    return fields
