"""What a source of live messages must provide."""

from collections.abc import Iterator
from typing import Protocol

from wakecast.live.sources.backoff import Backoff


class Source(Protocol):
    """Where live messages come from. Subclass it, set `name`, and write `listen`.

    The live watch reads each source in a thread of its own. It decodes the messages, counts bad lines,
    judges the time stamps, and shows the source's health.

    Attributes:
        name: Shown on the page, in the log and in the metrics, so it must hold no secret.

    Example:
        >>> import time
        >>> class GrowingFile(wakecast.Source):
        ...     name = "receiver.log"
        ...
        ...     def listen(self):
        ...         with open(self.name, "rb") as file:
        ...             while True:
        ...                 yield file.read(1_000_000)
        ...                 time.sleep(0.2)
        >>> wakecast.serve(sources=[GrowingFile()])  # doctest: +SKIP
    """

    name: str

    def listen(self) -> Iterator[bytes]:
        """Open the source, and yield its bytes as they come. If it ends or fails, it is called again.

        Yields:
            Lines of NMEA or JSON, in pieces of any size. While nothing comes, yield `b""` at least once
            a second, so that the watch can stop.
        """
        raise NotImplementedError

    def backoff(self) -> Backoff:
        """How long to wait before `listen` is called again: from 0.5 s, doubling up to 30 s."""
        return Backoff()
