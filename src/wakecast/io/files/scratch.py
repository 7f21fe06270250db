"""Scratch files and folders. Each has a lock file beside it, so a later run can clear those of a killed one.

The operating system frees a lock when its process ends, however that happens.
"""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".wakecast-"
_NAME_BYTES = 8
_LOCK_PATTERN = f"{_PREFIX}{'[0-9a-f]' * 2 * _NAME_BYTES}.lock"
_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty, private folder in `parent` or the system's temporary folder. It is removed at the end."""
    with scratch_path(parent or Path(tempfile.gettempdir())) as folder:
        folder.mkdir(_PRIVATE_FOLDER)
        yield folder


@contextmanager
def scratch_path(parent: Path) -> Iterator[Path]:
    """An unused, hidden name in `parent`. Whatever has that name at the end is removed."""
    _clear_abandoned(parent)
    lock_path = parent.absolute() / f"{_PREFIX}{secrets.token_hex(_NAME_BYTES)}.lock"
    try:
        with _lock(lock_path):
            try:
                yield _guarded_by(lock_path)
            finally:
                _remove(_guarded_by(lock_path))
    finally:
        _remove(lock_path)


def _clear_abandoned(parent: Path) -> None:
    for lock_path in parent.glob(_LOCK_PATTERN):
        # A lock that is held, or is another user's, raises an OSError.
        with suppress(OSError):
            # With nothing beside it, the lock may be one that its owner has made and is about to take.
            if _guarded_by(lock_path).exists():
                with _lock(lock_path).acquire(blocking=False):
                    _remove(_guarded_by(lock_path))
                _remove(lock_path)


def _lock(path: Path) -> FileLock:
    # A generator that holds scratch files may be closed by another thread.
    return FileLock(path, mode=_PRIVATE_FILE, thread_local=False)


def _guarded_by(lock_path: Path) -> Path:
    return lock_path.with_suffix(".part")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
