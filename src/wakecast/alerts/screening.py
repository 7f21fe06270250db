"""Keeps from the alert book the findings that a user does not want, and counts the alerts that this saves."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
import shapely

from wakecast.alerts.book import Alert, AlertBook
from wakecast.alerts.defaults import OWN
from wakecast.alerts.findings import RESOLVED
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules import ANOMALY_RULES
from wakecast.alerts.rules.distress import DistressRule
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.core.arrays import Bools, Ints
from wakecast.core.errors import SettingError, TooLittleDataError, printable, require_choice
from wakecast.core.schema import numbers, ship_numbers
from wakecast.io.selection import Ships, conditions
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.places.place import Place
from wakecast.places.reading import PlacesLike, read_places, require_near_traffic
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

_CAUSE = "suppressed_by"
_NO_OWN_SHIP = "none"
_USUALLY_EXEMPT = (EncounterRule.kind, *(rule.kind for rule in ANOMALY_RULES))


@dataclass(frozen=True)
class Screen:
    """A user's choice of alerts. It changes no forecast and no score, and never stops an urgent rule."""

    own: int | str | None = None
    finds_own: bool = False  # whether `own` is taken from `!AIVDO` sentences
    mmsi: Ships | None = None
    picked: ShipFilter = field(default_factory=ShipFilter)
    ignored: ShipFilter = field(default_factory=ShipFilter)
    exempt: tuple[Place, ...] = ()  # each with the kinds that it is exempt from
    snoozed: Collection[int | str] = ()
    # On a feed, a ship's type and length come minutes after its position. Until then it may be wanted.
    picks_unknown: bool = False

    @classmethod
    def parse(
        cls,
        *,
        own: int | str | None = None,
        mmsi: Ships | None = None,
        ship_type: ShipTypes | None = None,
        min_length: float | None = None,
        ignore_type: ShipTypes | None = None,
        exempt: PlacesLike | None = None,
        rules: Sequence[Rule] = (),
    ) -> Screen:
        """From a user's options, which are checked. `rules` are the user's own."""
        word = str(own).strip().lower()
        return cls(
            own=None if own is None or word in (OWN, _NO_OWN_SHIP) else ship_id(own),
            finds_own=word == OWN,
            mmsi=mmsi,
            picked=ShipFilter.parse(ship_type, min_length),
            ignored=ShipFilter.parse(ignore_type, None),
            exempt=() if exempt is None else _exempt_zones(read_places(exempt), rules),
        )

    def with_own_among(self, senders: Collection[int]) -> Screen:
        """Several senders of `!AIVDO` mean a feed that joins many receivers, which has no own ship."""
        if not self.finds_own:
            return self
        own = next(iter(senders)) if len(senders) == 1 else None
        if own == self.own:
            return self
        if own is None:
            log.info("Several ships send !AIVDO, so none is taken as own ship. To choose one, give --own")
        else:
            log.warning(
                "Own ship is %s, which sends !AIVDO. Only its collision risks raise alerts: "
                "for all ships, give --own none",
                own,
            )
        return replace(self, own=own)

    def describe(self) -> list[str]:
        """What is left out for as long as a watch runs, in sentences."""
        sentences = []
        if self.own is not None:
            sentences.append(f"Only collision risks of own ship {self.own}.")
        if self.picked:
            sentences.append(f"Only for ships {self.picked}.")
        if self.ignored:
            sentences.append(f"None for ships {self.ignored}.")
        if self.exempt:
            sentences.append(f"Exempt zones: {len(self.exempt):,}.")
        return sentences

    def check_against(self, reports: pl.DataFrame) -> None:
        """Refuse a slip that would silence alerts, or exempt nothing."""
        if self.own is not None and not is_among(reports["mmsi"].unique(), [self.own]).any():
            raise TooLittleDataError(f"there is no report from own ship {self.own}")
        if self.exempt:
            require_near_traffic(self.exempt, numbers(reports, "lat"), numbers(reports, "lon"))

    def applied_to(self, tracks: Tracks, may_pick_none: bool = False) -> tuple[Screen, Bools]:
        """For recorded traffic: the screen with its own ship, and the reports of the ships that it picks."""
        screen = self.with_own_among(tracks.signals.own_ships)
        screen.check_against(tracks.reports)
        try:
            return screen, tracks.of_ships(self.mmsi) & self.picked.passes(tracks.reports)
        except TooLittleDataError:
            if not may_pick_none:
                raise
            return screen, np.zeros(len(tracks), bool)

    def split(
        self, findings: pl.DataFrame, rules: Mapping[str, Rule], reports: pl.DataFrame | None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The findings that pass, and those for `Suppressed`. `reports` give the ships' types and lengths."""
        unwanted = self._unwanted(findings, reports) if len(findings) else {}
        cause = pl.coalesce(
            *(pl.when(pl.Series(rows)).then(pl.lit(name)) for name, rows in unwanted.items()),
            pl.lit(None, pl.String),
        )
        is_urgent = pl.col("kind").is_in([kind for kind, rule in rules.items() if rule.urgent])
        judged = findings.with_columns(pl.when(~is_urgent).then(cause).alias(_CAUSE))
        passes = pl.col(_CAUSE).is_null()
        # What closes an alert must reach it, in whichever book it is.
        closes = pl.col("score") == RESOLVED
        return judged.filter(passes | closes).drop(_CAUSE), judged.filter(~passes | closes)

    def _unwanted(self, findings: pl.DataFrame, reports: pl.DataFrame | None) -> dict[str, Bools]:
        """By cause. A finding with several counts for the first."""
        unwanted = {}
        if self.own is not None:
            is_collision = (findings["kind"] == EncounterRule.kind).to_numpy()
            # With two, the other ship is its own echo.
            unwanted["own ship"] = is_collision & (_count_involved(findings, [self.own]) != 1)
        if reports is not None and (self.mmsi is not None or self.picked or self.ignored):
            unwanted["filter"] = self._filtered_out(findings, reports)
        if self.exempt:
            unwanted["exempt zone"] = self._in_exempt_zone(findings)
        if self.snoozed:
            unwanted["snooze"] = _count_involved(findings, self.snoozed) > 0
        return unwanted

    def _filtered_out(self, findings: pl.DataFrame, reports: pl.DataFrame) -> Bools:
        involved = pl.concat(_ship_columns(findings)).drop_nulls().unique()
        ships = reports.filter(is_among(reports["mmsi"], involved))
        is_picked = self.picked.may_match(ships) if self.picks_unknown else self.picked.matches(ships)
        picked = ships.filter(is_picked, *conditions(None, None, None, self.mmsi))["mmsi"].unique()
        filtered_out = _count_involved(findings, picked) == 0
        if self.ignored:
            ignored = set(ships["mmsi"].filter(self.ignored.matches(ships)).unique())
            except_own = [ship for ship in ignored if ship_id(ship) != self.own]
            filtered_out |= _count_involved(findings, except_own) > 0
        return filtered_out

    def _in_exempt_zone(self, findings: pl.DataFrame) -> Bools:
        points = shapely.points(numbers(findings, "lon"), numbers(findings, "lat"))
        rows, zones = self._zones.query(points, "intersects")
        kinds = findings["kind"].to_numpy()
        is_exempt = np.zeros(len(findings), bool)
        for zone in np.unique(zones):
            inside = rows[zones == zone]
            is_exempt[inside] |= np.isin(kinds[inside], self.exempt[zone].exempt or ())
        return is_exempt

    @cached_property
    def _zones(self) -> shapely.STRtree:
        return shapely.STRtree([place.geometry for place in self.exempt])


class Suppressed:
    """The alerts that the findings which a screen stopped would have made. Nobody is told of them."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.book = AlertBook(list(rules))
        self.book.listeners.append(self._count)
        self.counts = Counter[str]()  # by cause
        self._last_id = 0

    def _count(self, event: str, alert: Alert) -> None:
        """An alert that opens again is the same one."""
        if event == "opened" and alert.id > self._last_id:
            self._last_id = alert.id
            self.counts[alert.latest[_CAUSE]] += 1

    def log(self) -> None:
        if self.counts:
            causes = [f"{count:,} by {cause}" for cause, count in self.counts.items()]
            log.info("Alerts suppressed: %s", ", ".join(causes))


def ship_id(given: int | str) -> int | str:
    """An MMSI as a number, and any other id as text."""
    text = str(given).strip()
    number = pl.Series([text]).cast(pl.Int64, strict=False).item()
    if not text or printable(text) != text:
        raise SettingError(f"a ship is named by its MMSI, such as 257000001, not by {text!r}")
    return text if number is None else int(number)


def is_among(ids: pl.Series, ships: Iterable[int | str]) -> Bools:
    """Also where some ids are numbers and others text."""
    wanted = ship_numbers(pl.Series(list(map(str, ships)), dtype=pl.String))
    return np.isin(ship_numbers(ids), wanted) & ids.is_not_null().to_numpy()


def _ship_columns(findings: pl.DataFrame) -> list[pl.Series]:
    return findings.select("^(other_)?mmsi$").cast(pl.String).get_columns()


def _count_involved(findings: pl.DataFrame, ships: Iterable[int | str]) -> Ints:
    """How many of each finding's one or two ships are among these."""
    counts: Ints = np.sum([is_among(column, ships) for column in _ship_columns(findings)], axis=0)
    return counts


def _exempt_zones(places: Sequence[Place], own_rules: Sequence[Rule]) -> tuple[Place, ...]:
    """A place that names no kinds is exempt from the built-in collision and anomaly alerts."""
    known = [*_USUALLY_EXEMPT, *(getattr(rule, "kind", "") for rule in own_rules)]
    zones = []
    for place in places:
        kinds = _USUALLY_EXEMPT if place.exempt is None else place.exempt
        if kinds and not place.is_area:
            raise SettingError(f"the line {place.name!r} cannot be exempt: draw it as a polygon or a point")
        if DistressRule.kind in kinds:
            raise SettingError(f"{place.name!r} cannot be exempt from distress alerts: no place is")
        for kind in kinds:
            require_choice("kind of alert", kind, known)
        if kinds:
            zones.append(replace(place, exempt=kinds))
    return tuple(zones)
