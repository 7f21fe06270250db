"""Forecasts that are too many to hold, and so are made when they are read."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.parallel.workers import parallel_map
from wakecast.tracks.windows import Cases

type Batch = tuple[History, Forecast]
type Change = Callable[[Cases, History, Forecast], Forecast]


@dataclass(frozen=True)
class DeferredBatches(Sequence[Batch]):
    """Each pass over them forecasts them again, with the same result."""

    forecast: Callable[[Cases], Batch]
    parts: list[Cases]

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return DeferredBatches(self.forecast, self.parts[index])
        return self.forecast(self.parts[index])

    def __iter__(self) -> Iterator[Batch]:
        return parallel_map(self.forecast, self.parts)

    def changed_by(self, change: Change) -> DeferredBatches:
        return DeferredBatches(functools.partial(_changed, self.forecast, change), self.parts)


def _changed(forecast: Callable[[Cases], Batch], change: Change, cases: Cases) -> Batch:
    history, unchanged = forecast(cases)
    return history, change(cases, history, unchanged)
