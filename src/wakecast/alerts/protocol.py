"""What an alert rule must provide."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import polars as pl

    from wakecast.alerts.check import Check


class Rule(Protocol):
    """One kind of alert. Subclass it, set `kind` and `title`, and write `find`.

    Attributes:
        kind: A short name that no other rule has. Alerts carry it in tables and in the HTTP API.
        title: The heading of its alerts on the live page.
        level: The score that opens an alert. The alert stays open while the score is at least half of it.
        linger_s: An alert closes this long after its last finding.
        key: Findings that agree in these columns belong to one alert.
        details: Further columns of the findings that an alert keeps.
        priority: The live watch lists open alerts with a higher priority first.
        urgent: Whether its alerts come before all others, and pass every snooze, exempt zone and filter.
            They always show their latest finding.
        abnormal: Whether its alerts mark a ship as abnormal, so that the live watch does not learn its track.
        max_delay_s: How far the live checks may fall behind. An alert that no check reaches, as when its
            ship is lost, closes this much later.

    Example:
        >>> import polars as pl
        >>> class SpeedLimit(wakecast.Rule):
        ...     kind = "speeding"
        ...     title = "Over the speed limit"
        ...     level = 30.0
        ...
        ...     def find(self, check):
        ...         fast = check.reports.filter(pl.col("sog") >= self.level)
        ...         return fast.with_columns(score="sog", reason=pl.format("It makes {} kn.", "sog"))
        >>> sample = wakecast.sample_reports()
        >>> reports = wakecast.read(sample, start="2020-12-07T12:00", end="2020-12-07T13:00")
        >>> alerts = wakecast.anomalies(reports, rules=[SpeedLimit()])
    """

    kind: str
    title: str
    level: float = 1.0
    linger_s: float = 120.0
    key: tuple[str, ...] = ("mmsi",)
    details: tuple[str, ...] = ()
    priority: int = 0
    urgent: bool = False
    abnormal: bool = True
    max_delay_s: float = 720.0

    def find(self, check: Check) -> pl.DataFrame:
        """Score the ships in a check. Keep no state: checks of a file may run in any order.

        Args:
            check: The traffic at one or more whole minutes.

        Returns:
            The findings: rows of `check.reports` with two more columns. `score` grows with how alarming
            a row is, and `reason` is a sentence for the operator. A finding must not depend on a report
            from after its `cutoff`. A score of minus infinity closes an alert at once.
        """
        raise NotImplementedError
