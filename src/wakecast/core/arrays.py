"""Array types, and helpers for records that hold one row per case."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Points = NDArray[np.complexfloating[Any, Any]]  # in a plane: north, plus east times i
type Arrays = dict[str, NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class Rows:
    """A record whose arrays share their first axis, so that it can be sliced like one."""

    def __len__(self) -> int:
        return len(getattr(self, dataclasses.fields(self)[0].name))

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return self._map_arrays(lambda part: part[rows])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Records end to end. Each of their fields must be an array or a record."""
        fields = {name: [getattr(part, name) for part in parts] for name in cls.__dataclass_fields__}
        whole: dict[str, Any] = {
            name: values[0].joined(values) if isinstance(values[0], Rows) else np.concatenate(values)
            for name, values in fields.items()
        }
        return cls(**whole)

    def among(self, chosen: Bools) -> Self:
        """The inverse of `[chosen]`, with zeros in the other rows."""

        def widen(part: Any) -> Any:
            if isinstance(part, Rows):
                return part.among(chosen)
            whole = np.zeros((len(chosen), *part.shape[1:]), part.dtype)
            whole[chosen] = part
            return whole

        return self._map_arrays(widen)

    def _map_arrays(self, change: Callable[[Any], Any]) -> Self:
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        changed = {name: change(part) for name, part in parts.items() if isinstance(part, np.ndarray | Rows)}
        return dataclasses.replace(self, **changed)


def batches(count: int, size: int) -> list[slice]:
    """Slices that cover `count` rows; one empty slice for none, so that results keep their shape."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def join(parts: list[Arrays]) -> Arrays:
    """Batches end to end. They are emptied on the way, so that no more than one array is held twice."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def squash(values: Floats, unit: float) -> Floats:
    """Linear below `unit` and logarithmic above: a tanker's 0.1 m/s counts as well as a ferry's 10."""
    return np.arcsinh(values / np.float32(unit)) / 2


def expand_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Every integer of every range, with the number of the range that it came from."""
    owner = np.repeat(np.arange(len(counts)), counts)
    first_index = np.cumsum(counts) - counts
    return owner, np.arange(len(owner)) + (starts - first_index)[owner]


def run_bounds(labels: NDArray[Any], *more_labels: NDArray[Any]) -> Ints:
    """Where each run of equal labels starts, and then the end of the last. Any kind of label ends a run."""
    if not len(labels):
        return np.zeros(1, np.int64)
    is_change = labels[1:] != labels[:-1]
    for others in more_labels:
        is_change |= others[1:] != others[:-1]
    return np.concatenate([[0], np.flatnonzero(is_change) + 1, [len(labels)]])


def length(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
