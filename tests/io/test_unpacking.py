import gzip
import zipfile

import pytest

from wakecast.core.errors import InputError
from wakecast.io.files import unpacking


def month(folder, day_bytes):
    with zipfile.ZipFile(folder / "month.zip", "w") as archive:
        for day in range(31):
            archive.writestr(f"{day}.csv", b"x" * day_bytes)
    return folder / "month.zip"


def unpacked_sizes(path):
    files = unpacking.Unpacker(path.parent, path.stat().st_size).files(path)
    return [file.stat().st_size for file in files]


def test_the_limit_is_on_what_is_unpacked_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 32_000)
    assert unpacked_sizes(month(tmp_path, 3000)) == [3000] * 31
    with pytest.raises(InputError, match="at once"):
        unpacked_sizes(month(tmp_path, 33_000))


def test_an_archive_counts_while_its_members_are_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 32_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(gzip.compress(b"x" * 20_000, compresslevel=0)))
    with pytest.raises(InputError, match="at once"):
        unpacked_sizes(tmp_path / "a.gz")


def test_a_bomb_of_many_members_is_refused_before_any_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for day in range(17):
            archive.writestr(f"{day}.csv", bytes(2**22))
    with pytest.raises(InputError, match="the limit for its size"):
        next(
            unpacking.Unpacker(tmp_path, (tmp_path / "bomb.zip").stat().st_size).files(tmp_path / "bomb.zip")
        )
    assert [file.name for file in tmp_path.iterdir()] == ["bomb.zip"]
