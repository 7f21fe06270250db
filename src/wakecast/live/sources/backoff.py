"""How long a feed waits before it opens its source again."""

import random
from dataclasses import dataclass

# So that clients that were cut off together do not all come back together.
_MOST_JITTER = 1.25


class BusyError(ConnectionError):
    """The source asks to be left alone for a while."""

    def __init__(self, message: str, wait_s: float) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class PermanentError(ConnectionError):
    """Trying again cannot help."""


@dataclass
class Backoff:
    """Waits that grow with each failure, until a connection proves sound."""

    first_s: float = 0.5
    longest_s: float = 30.0
    growth: float = 2.0
    steady_s: float = 30.0  # a connection that lasts this long is sound
    trusts_reports: bool = True  # so is a shorter one that brought reports
    _last_s: float = 0.0

    def connection_ended(self, lasted_s: float, brought_reports: bool) -> None:
        if lasted_s >= self.steady_s or (brought_reports and self.trusts_reports):
            self._last_s = 0.0

    def next_wait_s(self, at_least_s: float = 0.0) -> float:
        grown_s = min(self._last_s * self.growth, self.longest_s)
        self._last_s = max(grown_s, self.first_s, at_least_s)
        return self._last_s * random.uniform(1, _MOST_JITTER)
