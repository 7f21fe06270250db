"""Files in S3. They pass through a scratch folder, so that the rest of the package knows only local ones."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wakecast.core.errors import SettingError, first_line
from wakecast.io.files.scratch import scratch_folder

# `Path` makes one slash of the two, and on Windows a backslash.
_SCHEME = re.compile(r"s3:[/\\]+")


def is_remote(path: str | os.PathLike[str]) -> bool:
    return bool(_SCHEME.match(os.fspath(path)))


def spell_path(path: Path) -> str:
    return _SCHEME.sub("s3://", path.as_posix(), 1) if is_remote(path) else str(path)


def list_files(path: Path) -> tuple[list[Path], bool]:
    """The objects that a name, prefix or pattern stands for, and whether it is a prefix."""
    url = spell_path(path)
    with _connected() as s3:
        is_folder = "*" not in url and s3.isdir(url)
        found = s3.find(url, detail=True) if is_folder else s3.glob(url, detail=True)
    return [Path("s3:", key) for key in sorted(found) if found[key]["type"] == "file"], is_folder


def exists(path: Path) -> bool:
    """Whether there is such a file, here or in S3."""
    if not is_remote(path):
        return path.is_file()
    with _connected() as s3:
        return s3.isfile(spell_path(path))


def check_bucket(path: Path) -> None:
    bucket, _, key = spell_path(path).removeprefix("s3://").partition("/")
    with _connected() as s3:
        if not key or not s3.exists(bucket):
            raise FileNotFoundError("it needs a bucket that exists, and a name in it")


@contextmanager
def downloaded(path: Path) -> Iterator[Path]:
    """A local file is its own copy."""
    if not is_remote(path):
        yield path
        return
    with scratch_folder() as folder:
        copy = folder / "object"
        with _connected() as s3:
            s3.get_file(spell_path(path), str(copy))
        yield copy


@contextmanager
def uploading(path: Path) -> Iterator[Path]:
    """S3 shows an object only once it is whole."""
    with scratch_folder() as folder:
        scratch = folder / "object"
        yield scratch
        with _connected() as s3:
            s3.put_file(str(scratch), spell_path(path))


@contextmanager
def _connected() -> Iterator[Any]:
    try:
        import s3fs
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise SettingError("s3:// paths need s3fs: install wakecast with its extra [cluster]") from None
    try:
        yield s3fs.S3FileSystem(skip_instance_cache=True)
    except (BotoCoreError, ClientError) as error:
        raise OSError(first_line(error)) from None
