"""The jobs that are failing. One failure must not end a watch that runs for months."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wakecast.core.errors import OutputError, first_line

log = logging.getLogger(__name__)


class Problems:
    def __init__(self) -> None:
        self.errors = 0
        self._by_job: dict[str, str] = {}
        self._lock = threading.Lock()

    def __contains__(self, job: str) -> bool:
        return job in self._by_job

    def by_job(self) -> dict[str, str]:
        with self._lock:
            return dict(self._by_job)

    @contextmanager
    def surviving(self, job: str) -> Iterator[None]:
        """A failure is logged once, and shown until the job next succeeds."""
        try:
            yield
        except OutputError as error:
            self._show(job, str(error))
        except Exception as error:
            self.errors += 1
            self._show(job, f"the {job} failed: {first_line(error)}", error)
        else:
            with self._lock:
                self._by_job.pop(job, None)

    def _show(self, job: str, problem: str, unexpected: Exception | None = None) -> None:
        if job not in self:
            log.warning("%s. The watch goes on", problem, exc_info=unexpected)
        with self._lock:
            self._by_job[job] = problem
