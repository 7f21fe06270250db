"""What a receiver of alerts or reports may provide."""

from typing import Any, Protocol

import polars as pl


class Sink(Protocol):
    """Where a live watch sends things. Subclass it, set `name`, and write `send`, `record` or both.

    A sink that fails does not stop the watch. It is listed in `/healthz` until it works again.

    Attributes:
        name: Shown on the page and in the log, so it must hold no secret.

    Example:
        >>> class Printer(wakecast.Sink):
        ...     name = "printer"
        ...
        ...     def send(self, message):
        ...         print(message["event"], message["alert"]["title"])
        >>> wakecast.serve(sinks=[Printer()])  # doctest: +SKIP
    """

    name: str

    def send(self, message: dict[str, Any]) -> None:
        """Take the news that an alert has opened or closed.

        Messages come in order, in a thread of this sink's own, so this may be slow.

        Args:
            message: What a webhook gets: `event` (`"opened"` or `"closed"`), `replay` and `alert`.

        Raises:
            OSError: The receiver cannot be reached. The message is tried again until it is taken, as
                after an `OutputError`. After any other exception, it is given up on the third try.
        """
        return

    def record(self, reports: pl.DataFrame) -> None:
        """Take the reports that live sources have given in the last second. Forecasts wait for this.

        Args:
            reports: With the columns of `read`, and the time stamps that they came with.
        """
        return

    def close(self) -> None:
        """Free whatever the sink holds. It is called when the watch stops."""
        return


def implements(sink: Sink, method: str) -> bool:
    """Whether the sink has its own version of that method."""
    return getattr(type(sink), method) is not getattr(Sink, method)
