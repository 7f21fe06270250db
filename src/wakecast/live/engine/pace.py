"""When a slow job in its own thread may run again, so that it leaves the forecasts most of the machine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_EVERY_S = 10.0
# The first round may take a minute, since it compiles.
_LONGEST_REST_S = 30.0


class Pace:
    def __init__(self, rest_factor: float) -> None:
        """After a round, the job rests `rest_factor` times as long."""
        self._rest_factor = rest_factor
        self._finished_s = -float("inf")  # on the monotonic clock
        self._took_s = 0.0

    def is_due(self, age_s: float | None) -> bool:
        """Every few seconds, by the machine's clock or by the last result's age on the data's clock."""
        rested_s = time.monotonic() - self._finished_s
        is_old = age_s is None or max(rested_s, age_s) >= _EVERY_S
        return is_old and rested_s >= min(self._rest_factor * self._took_s, _LONGEST_REST_S)

    @contextmanager
    def round(self) -> Iterator[None]:
        started_s = time.monotonic()
        yield
        self._finished_s = time.monotonic()
        self._took_s = self._finished_s - started_s
