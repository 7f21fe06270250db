"""Keeps a replay that jumps in time from sending old alerts."""

import math
from collections.abc import Callable

from wakecast.alerts.book import Alert


class PlayedTimes:
    """An alert is sent only if it opens while its moment is played for the first time."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[str, Alert], None]] = []
        self._played_s: list[tuple[float, float]] = []  # the start and end of each earlier run
        self._run_start_s = -math.inf
        self._sent_ids: set[int] = set()  # of the open alerts

    def jump(self, from_s: float, to_s: float) -> None:
        self._played_s.append((self._run_start_s, from_s))
        self._run_start_s = to_s

    def announce(self, event: str, alert: Alert) -> None:
        """Whoever was told that an alert opened is also told that it closed, and nobody else."""
        if event == "opened" and self._is_new(alert.updated_s):
            self._sent_ids.add(alert.id)
        elif alert.id in self._sent_ids:
            self._sent_ids.remove(alert.id)
        else:
            return
        for listener in self.listeners:
            listener(event, alert)

    def _is_new(self, time_s: float) -> bool:
        was_played = any(start_s < time_s <= end_s for start_s, end_s in self._played_s)
        return time_s > self._run_start_s and not was_played
