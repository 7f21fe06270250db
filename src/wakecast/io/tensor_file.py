"""Versioned files of arrays under a JSON header, in the safetensors format. Opening one runs no code."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from wakecast.core.arrays import Arrays
from wakecast.core.errors import ModelFileError
from wakecast.io.atomic import PathLike, replacing
from wakecast.io.remote import downloaded, is_remote, list_files, spell_path

Part = TypeVar("Part")


@dataclass(frozen=True)
class TensorFormat:
    kind: str
    version: int

    def write(self, path: PathLike, header: dict[str, Any], arrays: Arrays) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps(header)
        metadata = {"format": f"wakecast {self.kind}", "version": str(self.version), "header": text}
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, metadata | {"sha256": digest(text, arrays)}))

    def read(self, path: PathLike) -> tuple[dict[str, Any], Arrays]:
        """The header, with the `version` of the file added, and the arrays."""
        path = Path(path).expanduser()
        if not (list_files(path)[0] == [path] if is_remote(path) else path.is_file()):
            raise ModelFileError(f"there is no {self.kind} file {spell_path(path)}")
        damaged = ModelFileError(f"{path} is cut short, damaged, or not a wakecast {self.kind}")
        try:
            with downloaded(path) as local, safe_open(local, "np") as file:
                metadata = file.metadata() or {}
                if metadata["format"] != f"wakecast {self.kind}":
                    raise damaged
                if int(metadata["version"]) > self.version:
                    newer = f"format {int(metadata['version'])}, and this one reads up to {self.version}"
                    raise ModelFileError(f"{path} is from a newer wakecast ({newer}): upgrade wakecast")
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
            if digest(metadata["header"], arrays) != metadata["sha256"]:
                raise damaged
            return json.loads(metadata["header"]) | {"version": int(metadata["version"])}, arrays
        except ModelFileError:
            raise
        except (SafetensorError, KeyError, ValueError, TypeError, RecursionError):
            raise damaged from None


def digest(text: str, *sets: Arrays) -> str:
    hashed = hashlib.sha256(text.encode())
    for arrays in sets:
        for name, array in sorted(arrays.items()):
            hashed.update(f"{name}{array.shape}{array.dtype.str}".encode())
            hashed.update(np.ravel(array).view(np.uint8).data)
    return hashed.hexdigest()


def flatten(groups: Mapping[str, Mapping[str, Part]]) -> dict[str, Part]:
    return {f"{prefix}/{name}": part for prefix, parts in groups.items() for name, part in parts.items()}


def group(flat: Mapping[str, Part]) -> dict[str, dict[str, Part]]:
    """The inverse of `flatten`."""
    groups: dict[str, dict[str, Part]] = {}
    for key, part in flat.items():
        prefix, _, name = key.partition("/")
        groups.setdefault(prefix, {})[name] = part
    return groups
