"""The weights of `wake`'s two networks, and the base weights that the package comes with."""

import functools
from pathlib import Path
from typing import NamedTuple

from wakecast.core.arrays import Arrays
from wakecast.io.files.tensor_file import TensorFormat

BASE_FILE = Path(__file__).parents[2] / "data" / "base.safetensors"
BASE_FORMAT = TensorFormat("base", 2)

_MIXTURE = "mixture."


class Weights(NamedTuple):
    path: Arrays
    mixture: Arrays  # empty in a model of format 1, which gives only ellipses

    @classmethod
    def of(cls, arrays: Arrays) -> Weights:
        """The inverse of `arrays`."""
        path = {name: part for name, part in arrays.items() if not name.startswith(_MIXTURE)}
        mixture = {name.removeprefix(_MIXTURE): part for name, part in arrays.items() if name not in path}
        return cls(path, mixture)

    def arrays(self) -> Arrays:
        return self.path | {_MIXTURE + name: part for name, part in self.mixture.items()}


@functools.cache
def base_weights() -> Weights:
    _, arrays = BASE_FORMAT.read(BASE_FILE)
    return Weights.of(arrays)
