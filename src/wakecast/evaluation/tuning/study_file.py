"""Keeps the trials of a search in an SQLite file, so that it can be resumed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import optuna

from wakecast.core.errors import ModelFileError, OutputError, SettingError, WakecastError
from wakecast.io.files.atomic import PathLike, check_output
from wakecast.training.run import MAX_SEED

_STUDY_NAME = "wakecast 1"  # with the version of what is stored
# The sampler draws at random until this many trials have finished.
_RANDOM_TRIALS = 6


@contextmanager
def open_study(path: PathLike | None, identity: str, seed: int) -> Iterator[optuna.Study]:
    """The study at `path`, or one in memory. `identity` is a digest of the data and the options."""
    storage = None
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        if path is not None:
            storage = _storage(check_output(path))
        study = optuna.create_study(storage=storage, study_name=_STUDY_NAME, load_if_exists=True)
        if study.trials and study.user_attrs.get("identity") != identity:
            raise SettingError(f"the study {path} is of other data or settings: remove it, or name another")
        study.set_user_attr("identity", identity)
        # A resumed search must not draw the same numbers, and so the same trials, again.
        sampler_seed = (seed + len(study.trials)) % (MAX_SEED + 1)
        study.sampler = optuna.samplers.TPESampler(seed=sampler_seed, n_startup_trials=_RANDOM_TRIALS)
        yield study
    except WakecastError:
        raise
    except Exception as error:
        failure = _database_failure(error)
        if failure:
            raise OutputError(f"cannot write {path}: {failure}") from None
        raise
    finally:
        optuna.logging.set_verbosity(verbosity)
        if storage is not None:
            storage.engine.dispose()


def _database_failure(error: BaseException | None) -> sqlite3.OperationalError | None:
    """Such as a full disk, which Optuna and SQLAlchemy each wrap in errors of their own."""
    while error and not isinstance(error, sqlite3.OperationalError):
        error = error.__cause__ or error.__context__
    return error if isinstance(error, sqlite3.OperationalError) else None


def _storage(path: Path) -> optuna.storages.RDBStorage:
    """SQLite survives a kill. Optuna would add its tables to any database, so other files are refused."""
    if path.exists() and path.stat().st_size:
        try:
            with closing(sqlite3.connect(path)) as database:
                database.execute("SELECT study_name FROM studies")
        except sqlite3.DatabaseError:
            raise ModelFileError(f"{path} is damaged, or not a wakecast study") from None
    return optuna.storages.RDBStorage(
        "sqlite:///study", engine_kwargs={"creator": lambda: sqlite3.connect(path, check_same_thread=False)}
    )
