"""Outputs appear whole or not at all, and never in place of an input or a file of reports."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wakecast.core.errors import OutputError, system_failure
from wakecast.io.files.protection import protect_inputs, protect_reports, protect_reports_from
from wakecast.io.files.remote import check_bucket, is_remote, spell_path, uploading
from wakecast.io.files.scratch import scratch_path

type PathLike = str | os.PathLike[str]

_PERMISSION_BITS = 0o777
_NEW_FILE_MODE = 0o666  # before the umask


def with_home(path: PathLike) -> Path:
    """`~` becomes the home folder. A name such as `~old.csv` stays, though `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), *, over_tracks: bool = True) -> Path:
    """Before long work, refuse a path that cannot or must not be written.

    Prepared tracks pass with `over_tracks`, since `replacing` lets only prepared tracks replace them.
    """
    path = with_home(path)
    with writing_to(path):
        _check_place(path)
        protect_inputs(path, [with_home(source) for source in inputs])
        protect_reports(path, over_tracks)
        if not is_remote(path):
            with scratch_path(path.resolve().parent) as trial:
                trial.touch()
    return path


def _check_place(path: Path) -> None:
    if is_remote(path):
        check_bucket(path)
    elif not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
    elif path.is_dir():
        raise OutputError(f"cannot write {path}: it is a folder")
    elif path.exists() and not path.is_file():
        raise OutputError(f"cannot write {path}: it is not a regular file")


def make_folder(path: PathLike) -> Path:
    folder = with_home(path)
    if is_remote(folder):
        raise OutputError(f"{spell_path(folder)} must be a folder on this machine")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}") from None
    return folder


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends well."""
    target = with_home(path)
    with writing_to(target):
        _check_place(target)
        delivery = uploading(target) if is_remote(target) else _renaming(target)
        with delivery as scratch:
            yield scratch
            protect_reports_from(scratch, target)


@contextmanager
def _renaming(path: Path) -> Iterator[Path]:
    target = path.resolve()
    with scratch_path(target.parent) as scratch:
        # A private file stays private when it is replaced.
        mode = target.stat().st_mode & _PERMISSION_BITS if target.exists() else _NEW_FILE_MODE
        scratch.touch(mode)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns a full disk or a missing permission into one line, whichever library meets it."""
    try:
        yield
    except Exception as error:
        if reason := system_failure(error):
            raise OutputError(f"cannot write {spell_path(path)}: {reason}") from None
        raise
