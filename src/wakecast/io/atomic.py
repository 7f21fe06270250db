"""Outputs appear whole or not at all, and never in place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from wakecast.core.errors import OutputError, first_line
from wakecast.io.remote import check_bucket, is_remote, spell_path, uploading
from wakecast.io.scratch import scratch_path

PathLike: TypeAlias = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse a path that cannot or must not be written. Call it before long work, too."""
    path = Path(path).expanduser()
    if is_remote(path):
        if path in map(Path, inputs):
            raise OutputError(f"will not write over the input {spell_path(path)}: choose another output")
        with _naming(path):
            check_bucket(path)
        return path
    if not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise OutputError(
            f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not a regular file'}"
        )
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise OutputError(f"will not write over the input {path}: choose another output")
    return path


def make_folder(path: PathLike) -> Path:
    if is_remote(folder := Path(path).expanduser()):
        raise OutputError(f"{spell_path(folder)} must be a folder on this machine")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}") from None
    return folder


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends well."""
    target = check_output(path)
    with _naming(target), (uploading if is_remote(target) else _renaming)(target) as scratch:
        yield scratch


@contextmanager
def _renaming(path: Path) -> Iterator[Path]:
    target = path.resolve()
    with scratch_path(target.parent) as scratch:
        # A private file stays private when it is replaced.
        scratch.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {spell_path(path)}: {first_line(error)}") from None
