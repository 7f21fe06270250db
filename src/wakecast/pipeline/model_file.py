"""The model file: a header and named arrays. Files of older formats are brought up to date on reading."""

from typing import Any, NamedTuple

from wakecast.core.arrays import Arrays
from wakecast.core.timing import Timing
from wakecast.forecasters.wake.migration import from_format_1, from_format_2
from wakecast.io.files.atomic import PathLike
from wakecast.io.files.tensor_file import TensorFormat, flatten, group
from wakecast.tracks.cleaning import MAX_GAP_S

FORMAT = TensorFormat("model", version=4)


class StoredModel(NamedTuple):
    header: dict[str, Any]
    parts: dict[str, Arrays]  # such as `forecaster` and `memory`; an empty one is left out


def write_model(path: PathLike, stored: StoredModel) -> None:
    FORMAT.write(path, stored.header, flatten(stored.parts))


def read_model(path: PathLike) -> StoredModel:
    header, arrays = FORMAT.read(path)
    stored = StoredModel(header, group(arrays))
    for version, migrate in _MIGRATIONS.items():
        if header["version"] < version:
            migrate(stored)
    return stored


def _to_format_2(stored: StoredModel) -> None:
    header, parts = stored
    if header["name"] == "wake":
        timing = Timing(**header["timing"])
        header["settings"], parts["forecaster"] = from_format_1(
            timing, header["settings"], parts["forecaster"]
        )


def _to_format_3(stored: StoredModel) -> None:
    header, parts = stored
    # Format 2 does not say whether the user chose the gap. Any but the default was chosen.
    header["cleaning"]["fit_gap"] = header["cleaning"]["max_gap_s"] == MAX_GAP_S
    if header["name"] == "wake":
        parts["forecaster"] = from_format_2(parts["forecaster"])


# Format 4 only adds parts, for which the base weights stand in.
_MIGRATIONS = {2: _to_format_2, 3: _to_format_3}
