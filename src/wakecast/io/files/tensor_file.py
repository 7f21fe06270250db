"""Versioned files of arrays under a JSON header, in the safetensors format. Opening one runs no code."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from wakecast.core.arrays import Arrays
from wakecast.core.errors import ModelFileError, OutputError
from wakecast.io.files.atomic import PathLike, check_output, replacing, with_home
from wakecast.io.files.paths import likely_data
from wakecast.io.files.remote import downloaded, exists, spell_path

# The length of the header in eight bytes, and then the header.
_SIGNATURE = re.compile(rb".{4}\0{4}\{", re.DOTALL)
_SIGNATURE_BYTES = 9


@dataclass(frozen=True)
class TensorFormat:
    kind: str
    version: int

    def write(self, path: PathLike, header: dict[str, Any], arrays: Arrays) -> None:
        _protect_data(with_home(path))
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps(header)
        metadata = {"format": f"wakecast {self.kind}", "version": str(self.version), "header": text}
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, metadata | {"sha256": digest(text, arrays)}))

    def read(self, path: PathLike) -> tuple[dict[str, Any], Arrays]:
        """The header, with the `version` of the file added, and the arrays."""
        path = with_home(path)
        if not exists(path):
            raise ModelFileError(f"there is no {self.kind} file {spell_path(path)}")
        try:
            return self._read_checked(path)
        except ModelFileError:
            raise
        except SafetensorError, KeyError, ValueError, TypeError, RecursionError:
            raise self._damage_error(path) from None

    def _read_checked(self, path: Path) -> tuple[dict[str, Any], Arrays]:
        with downloaded(path) as local, safe_open(local, "np") as file:
            metadata = file.metadata() or {}
            if metadata["format"] != f"wakecast {self.kind}":
                raise self._damage_error(path)
            version = int(metadata["version"])
            if version > self.version:
                versions = f"format {version}, and this one reads up to {self.version}"
                raise ModelFileError(
                    f"{spell_path(path)} is from a newer wakecast ({versions}): upgrade wakecast"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
        if digest(metadata["header"], arrays) != metadata["sha256"]:
            raise self._damage_error(path)
        return json.loads(metadata["header"]) | {"version": version}, arrays

    def _damage_error(self, path: Path) -> ModelFileError:
        return ModelFileError(f"{spell_path(path)} is cut short, damaged, or not a wakecast {self.kind}")


def check_tensor_output(path: PathLike, inputs: Iterable[PathLike]) -> Path:
    """Raise before the work what `TensorFormat.write` would raise after it, and protect the inputs."""
    path = check_output(path, inputs, over_tracks=False)
    _protect_data(path)
    return path


def _protect_data(path: Path) -> None:
    """A file that is named like data is kept, even if its reports cannot be recognised without options."""
    if not (likely_data([path.name]) and path.is_file()):
        return
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    if start and not _SIGNATURE.match(start):
        raise OutputError(f"will not write over {path}, which may hold reports: choose another output")


def digest(text: str, *sets: Arrays) -> str:
    hashed = hashlib.sha256(text.encode())
    for arrays in sets:
        for name, array in sorted(arrays.items()):
            hashed.update(f"{name}{array.shape}{array.dtype.str}".encode())
            hashed.update(np.ravel(array).view(np.uint8).data)
    return hashed.hexdigest()


def flatten[Part](groups: Mapping[str, Mapping[str, Part]]) -> dict[str, Part]:
    return {f"{prefix}/{name}": part for prefix, parts in groups.items() for name, part in parts.items()}


def group[Part](flat: Mapping[str, Part]) -> dict[str, dict[str, Part]]:
    """The inverse of `flatten`."""
    groups: dict[str, dict[str, Part]] = {}
    for key, part in flat.items():
        prefix, _, name = key.partition("/")
        groups.setdefault(prefix, {})[name] = part
    return groups


def require_like(expected: Arrays, arrays: Arrays, what: str) -> None:
    """Raise ValueError unless the arrays are finite, and have the names and shapes that are expected."""
    shapes = {name: part.shape for name, part in arrays.items()}
    has_right_shapes = shapes == {name: part.shape for name, part in expected.items()}
    if not (has_right_shapes and all(np.isfinite(part).all() for part in arrays.values())):
        raise ValueError(f"{what} are inconsistent")
