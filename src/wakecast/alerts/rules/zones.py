"""Ships that will enter, have entered or have left a place that asks for these alerts."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.defaults import LEAST_PROBABILITY
from wakecast.alerts.findings import HOLDING_SHARE, RESOLVED
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import CHECK_EVERY_S, MOMENT_S, first_check_s
from wakecast.alerts.visits import Legs, Visits
from wakecast.arriving.asking import MAX_WITHIN_S
from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.clock import Duration, duration_s, say_duration, to_datetime
from wakecast.core.errors import SettingError
from wakecast.core.schema import time_column
from wakecast.core.zones import spell_offset, utc_offset
from wakecast.pipeline.arrivals import arrival_table
from wakecast.places.place import Place
from wakecast.tracks.windows import Cases

_UP_TO_THE_MINUTE = dt.timedelta(seconds=59)

_PRESENT_TENSE = {"line": "cross", "zone": "enter", "berth": "stop at", "anchorage": "stop in"}
_PAST_TENSE = {"line": "crossed", "zone": "entered", "berth": "stopped at", "anchorage": "stopped in"}


def zone_rules(
    places: Sequence[Place], notice: Duration, probability: float, time_zone: dt.tzinfo = dt.UTC
) -> list[Rule]:
    """The rules that some place asks for, from a user's options, which are checked."""
    notice_s = duration_s(notice, "notice")
    if not CHECK_EVERY_S <= notice_s <= MAX_WITHIN_S:
        raise SettingError(f"notice must be from 1 minute to 12 hours, not {say_duration(notice_s)}")
    if not LEAST_PROBABILITY <= probability < 1:
        raise SettingError(
            f"the probability of entering must be from {LEAST_PROBABILITY} to below 1, not {probability}"
        )
    areas = [place for place in places if place.is_area]
    # The slow rule comes last, so that the others do not wait for it.
    rules = [
        EnteredRule(places, time_zone),
        LeftRule(areas, time_zone),
        WillEnterRule(places, time_zone, notice_s, probability),
    ]
    return [rule for rule in rules if rule.places]


class _ZoneRule(Rule):
    """Its `kind` is the word by which a place asks for it."""

    abnormal = False
    priority = -1
    linger_s = 600.0

    def __init__(self, places: Sequence[Place], time_zone: dt.tzinfo) -> None:
        self.places = [place for place in places if self.kind in place.alerts]
        self.time_zone = time_zone

    def _clock(self, time: pl.Expr, check: Check, with_zone: bool = True) -> pl.Expr:
        """A time as a reason gives it, such as "08:14 UTC-6"."""
        offset = utc_offset(self.time_zone, to_datetime(check.cutoffs_s[-1]))
        pattern = f"%H:%M {spell_offset(offset)}" if with_zone else "%H:%M"
        return (time + offset).dt.to_string(pattern)


class WillEnterRule(_ZoneRule):
    """Its score is the probability that the ship enters within the notice. It closes when the ship does."""

    kind = "will enter"
    title = "Will enter"
    key = ("mmsi", "place")
    details = ("probability", "place_time", "earliest", "latest")

    def __init__(
        self, places: Sequence[Place], time_zone: dt.tzinfo, notice_s: float, probability: float
    ) -> None:
        super().__init__(places, time_zone)
        self.notice_s = notice_s
        self.level = probability

    def find(self, check: Check) -> pl.DataFrame:
        cases = check.heard_lately
        expected = pl.concat(self._expected(check, cases, cutoff_s) for cutoff_s in check.cutoffs_s)
        legs = Legs.of(check.scene.tracks)
        arrived: list[pl.DataFrame] = []
        at_edge = []
        for place in self.places:
            visits = Visits.of(legs, place)
            inside = _cases_with_rows(cases, visits.row[visits.is_in])
            entering, _ = _due_reports(check, visits.row[visits.enters])
            near = _cases_with_rows(cases, visits.row[visits.is_at_edge])
            arrived += [_ships_at(check, inside, place), _ships_at(check, entering, place)]
            at_edge.append(_ships_at(check, near, place))
        # A ship that lies at the edge is always about to cross it.
        coming = expected.join(pl.concat([*arrived, *at_edge]), on=[*self.key, "cutoff"], how="anti")
        resolved = pl.concat(arrived).with_columns(score=RESOLVED)
        return pl.concat([coming, resolved], how="diagonal_relaxed")

    def _expected(self, check: Check, cases: Cases, cutoff_s: float) -> pl.DataFrame:
        predictor = check.scene.predictor
        cases = cases[cases.cutoff_s == cutoff_s]
        arrivals = arrival_table(predictor, cases, self.places, self.notice_s, HOLDING_SHARE * self.level)
        verbs = {place.name: _PRESENT_TENSE[place.kind] for place in self.places}
        reason = pl.format(
            "It is {}% likely to {} {} within {}: at about {} ({} to {}).",
            (100 * pl.col("probability")).round().cast(int).clip(upper_bound=99),
            pl.col("place").replace_strict(verbs, return_dtype=pl.String),
            "place",
            pl.lit(say_duration(self.notice_s)),
            self._clock(pl.col("time"), check),
            self._clock(pl.col("earliest"), check, with_zone=False),
            self._clock(pl.col("latest") + _UP_TO_THE_MINUTE, check, with_zone=False),
        )
        return arrivals.filter(~pl.col("inside")).select(
            pl.col("mmsi", "name", "lat", "lon", "place"),
            pl.col("probability").round(3),
            score="probability",
            reason=reason,
            cutoff=pl.lit(time_column(np.array([cutoff_s]))).first(),
            place_time=_iso("time"),
            earliest=_iso("earliest"),
            latest=_iso("latest"),
        )


class _EventRule(_ZoneRule):
    """Each event has an alert of its own."""

    key = ("mmsi", "place", "place_time")

    def find(self, check: Check) -> pl.DataFrame:
        legs = Legs.of(check.scene.tracks)
        return pl.concat(self._find_at(check, place, Visits.of(legs, place)) for place in self.places)

    def _find_at(self, check: Check, place: Place, visits: Visits) -> pl.DataFrame:
        verb, happens, time_s = self._events(place, visits)
        cases, due = _due_reports(check, visits.row[happens])
        events = _ships_at(check, cases, place).with_columns(time_column(time_s[happens][due]))
        reason = pl.format("It {} {} at {}.", pl.lit(verb), "place", self._clock(pl.col("time"), check))
        return events.with_columns(score=1.0, reason=reason, place_time=_iso("time"))

    def _events(self, place: Place, visits: Visits) -> tuple[str, Bools, Floats]:
        """What the ships did, which reports show it, and when it happened."""
        raise NotImplementedError


class EnteredRule(_EventRule):
    kind = "entered"
    title = "Entered"

    def _events(self, place: Place, visits: Visits) -> tuple[str, Bools, Floats]:
        return _PAST_TENSE[place.kind], visits.enters, visits.entered_s


class LeftRule(_EventRule):
    kind = "left"
    title = "Left"

    def _events(self, place: Place, visits: Visits) -> tuple[str, Bools, Floats]:
        return "left", visits.leaves, visits.left_s


def _due_reports(check: Check, rows: Ints) -> tuple[Cases, Ints]:
    """The reports that this check is to judge, and where they are in `rows`, which is sorted."""
    # A report on the whole minute waits for the next check: until then, a later one may take its place.
    cases = Cases(rows, first_check_s(check.scene.tracks.time_s[rows] + MOMENT_S))
    cases = check.due(cases[np.isin(cases.cutoff_s, check.cutoffs_s)])
    return cases, np.searchsorted(rows, cases.row)


def _cases_with_rows(cases: Cases, rows: Ints) -> Cases:
    return cases[np.isin(cases.row, rows)]


def _ships_at(check: Check, cases: Cases, place: Place) -> pl.DataFrame:
    position = check.scene.tracks.reports[cases.row].select("lat", "lon")
    ships = check.scene.ships(cases.row)
    return ships.with_columns(*position, place=pl.lit(place.name), cutoff=time_column(cases.cutoff_s))


def _iso(column: str) -> pl.Expr:
    """As text, which a stored alert gives back unchanged."""
    return pl.col(column).dt.to_string("%Y-%m-%dT%H:%M:%SZ")
