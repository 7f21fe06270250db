import dataclasses
import pickle

import numpy as np
import pytest

import wakecast
from wakecast.core.errors import ModelFileError
from wakecast.pipeline.model_file import FORMAT


@pytest.fixture
def saved(trained, tmp_path):
    trained("wake").save(path := tmp_path / "harbour.wake")
    return path


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9999])
def test_a_truncated_file_is_refused(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ModelFileError, match="cut short"):
        wakecast.load(saved)


def test_one_changed_bit_is_noticed(saved):
    content = bytearray(saved.read_bytes())
    content[len(content) // 2] ^= 1
    saved.write_bytes(content)
    with pytest.raises(ModelFileError, match="damaged"):
        wakecast.load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    dataclasses.replace(FORMAT, version=FORMAT.version + 1).write(saved, *FORMAT.read(saved))
    with pytest.raises(ModelFileError, match=r"newer wakecast.*upgrade"):
        wakecast.load(saved)


def test_a_pickle_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    saved.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelFileError, match="not a wakecast model"):
        wakecast.load(saved)
    assert not (tmp_path / "sprung").exists()


def test_a_memory_that_points_outside_itself_is_refused(saved):
    header, arrays = FORMAT.read(saved)
    FORMAT.write(saved, header, arrays | {"memory/bounds": arrays["memory/bounds"] * np.int64(1000)})
    with pytest.raises(ModelFileError, match="memory is inconsistent"):
        wakecast.load(saved)
