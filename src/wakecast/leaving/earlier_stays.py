"""What earlier stays tell: this ship's anywhere, and those of all ships at this berth."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, length, squash
from wakecast.core.history import History
from wakecast.leaving.hazard import BINS, EDGES_S, WIDTHS_S
from wakecast.leaving.movements import SAME_BERTH_M, Movements
from wakecast.leaving.nearby_ships import is_working_boat
from wakecast.leaving.visibility import HOUR_S, Visibility

DAY_S = 24 * HOUR_S
# The kinds of schedule. Each gives a hazard for every bin, and the network decides how far to trust it.
SCHEDULES = ("own_daily", "berth_daily", "own_hourly", "own_stays_here", "own_stays", "berth_stays")

_AROUND_M = 600.0
# A movement counts as being at this berth by exp(-(distance / this)^2).
_BERTH_SCALE_M = 150.0
_TIMETABLE_SLACK_S = 150.0
_STAY_SLACK_SHARE = 0.15
# Times beyond these are all alike to the network.
_LONGEST_AGE_S = DAY_S
_LONGEST_MEMORY_S = 8 * HOUR_S
# Counts beyond this are all alike, so that a memory of months looks like the days that it learned from.
_MOST_COUNTED = 30.0
_HALF_HOUR_S = 1800.0


@dataclass(frozen=True)
class _Pairs:
    """Each case, paired with some of the movements that it can see."""

    cases: int
    case: Ints
    age_s: Floats
    distance_m: Floats
    is_departure: Bools
    is_own: Bools
    is_working_boat: Bools
    stay_s: Floats

    def where(self, kept: Bools) -> _Pairs:
        chosen = np.flatnonzero(kept)
        return _Pairs(
            self.cases, **{name: part[chosen] for name, part in vars(self).items() if name != "cases"}
        )

    def total(self, weight: Floats | Bools) -> Floats:
        return np.bincount(self.case, weight, self.cases).astype(float)

    def count(self, weight: Floats | Bools) -> Floats:
        """The total, as the network takes it."""
        return np.log1p(np.minimum(self.total(weight), _MOST_COUNTED)) / 2

    def least(self, values: Floats, most: float) -> Floats:
        result = np.full(self.cases, most)
        np.minimum.at(result, self.case, values)
        return result

    def recency(self, scale_s: float) -> Floats:
        return np.exp(-np.maximum(self.age_s, 0) / scale_s)

    @property
    def at_berth(self) -> Floats:
        return np.exp(-((self.distance_m / _BERTH_SCALE_M) ** 2))


def read_earlier_stays(
    movements: Movements, history: History, visibility: Visibility, still_s: Floats
) -> tuple[Arrays, Floats]:
    """The features, and the hazard by each of the `SCHEDULES` as `[case, schedule, bin]`."""
    xyz = history.frames.origin_xyz

    def visible(case: Ints, movement: Ints, distance_m: Floats) -> _Pairs:
        seen = np.flatnonzero(visibility.sees(case, movements.known_s[movement]))
        case = case[seen]
        movement = movement[seen]
        return _Pairs(
            cases=len(history),
            case=case,
            age_s=history.issued_s[case] - movements.time_s[movement],
            distance_m=distance_m[seen],
            is_departure=movements.is_departure[movement],
            is_own=movements.mmsi[movement] == history.mmsi[case],
            is_working_boat=is_working_boat(movements.ship_type[movement]),
            stay_s=movements.stay_s[movement],
        )

    case, movement = movements.by_ships(history.mmsi)
    own = visible(case, movement, length(movements.xyz[movement] - xyz[case]))
    around = visible(*movements.near(xyz, _AROUND_M))

    arrived_s = _since_arrival_s(own)
    stayed_s = np.fmax(arrived_s, still_s)
    features = {
        "remembers_arrival": np.isfinite(arrived_s),
        "stayed": squash(np.minimum(stayed_s, _LONGEST_AGE_S), 600),
        "memory": _memory_span_s(movements, visibility) / _LONGEST_MEMORY_S,
    }
    features |= _own_activity(own) | _activity_around(around.where(~around.is_own))
    schedule_features, hazards = _schedules(own, around, stayed_s)
    return features | schedule_features, hazards


def _since_arrival_s(own: _Pairs) -> Floats:
    """The time since the ship's last movement, if that was an arrival here. Otherwise NaN."""
    is_last = np.diff(own.case, append=-1) != 0
    arrivals = own.where(is_last & ~own.is_departure & (own.distance_m < SAME_BERTH_M))
    since_s = np.full(own.cases, np.nan)
    since_s[arrivals.case] = arrivals.age_s
    return since_s


def _memory_span_s(movements: Movements, visibility: Visibility) -> Floats:
    """For how long movements were on record. Without it, a quiet ship could not be told from a new one."""
    first_s = movements.known_s.min(initial=np.inf)
    older_s = np.minimum(visibility.memory_until_s, visibility.reports_from_s) - first_s
    recent_s = visibility.cutoff_s - np.maximum(visibility.reports_from_s, first_s)
    return np.minimum(np.maximum(older_s, 0) + np.maximum(recent_s, 0), _LONGEST_MEMORY_S)


def _own_activity(own: _Pairs) -> Arrays:
    departures = own.where(own.is_departure)
    return {
        "own_last_movement": squash(own.least(own.age_s, _LONGEST_AGE_S), 1800),
        "own_last_departure": squash(departures.least(departures.age_s, _LONGEST_AGE_S), 1800),
        "own_departures_lately": departures.count(departures.recency(2 * HOUR_S)),
        "own_departures_today": departures.count(departures.recency(DAY_S)),
        "own_departures_here": departures.count(departures.at_berth),
        "own_movements": own.count(np.ones(len(own.case))),
    }


def _activity_around(others: _Pairs) -> Arrays:
    """Tugs and pilots come alongside before a ship sails, and boats of one fleet leave together."""
    at_berth = others.at_berth
    just_now = others.recency(900)
    lately = others.recency(2 * HOUR_S)
    arrived = ~others.is_departure
    boat_arrived = arrived & others.is_working_boat
    return {
        "departures_here": others.count(at_berth * others.is_departure),
        "departures_around": others.count(others.is_departure),
        "departures_here_just_now": others.count(at_berth * just_now * others.is_departure),
        "departures_here_lately": others.count(at_berth * lately * others.is_departure),
        "departures_around_lately": others.count(lately * others.is_departure),
        "arrivals_here_just_now": others.count(at_berth * just_now * arrived),
        "boats_arrived_here_lately": others.count(at_berth * lately * boat_arrived),
        "boats_arrived_around_just_now": others.count(just_now * boat_arrived),
    }


def _schedules(own: _Pairs, around: _Pairs, stayed_s: Floats) -> tuple[Arrays, Floats]:
    own = own.where(own.is_departure)
    berth = around.where(around.is_departure & (around.distance_m < SAME_BERTH_M))
    own_here = own.where(own.distance_m < SAME_BERTH_M)
    stays = {"own_stays_here": own_here, "own_stays": own, "berth_stays": berth}

    features = {}
    hazards_per_s = {
        "own_daily": _timetable(own_here, DAY_S),
        "berth_daily": _timetable(berth, DAY_S),
        "own_hourly": _timetable(own_here.where(own_here.age_s < DAY_S), HOUR_S),
    }
    for name, departures in stays.items():
        ended = departures.where(np.isfinite(departures.stay_s))
        remaining_s = ended.stay_s - stayed_s[ended.case]
        hazards_per_s[name] = _stay_hazard(ended, remaining_s)
        features[f"{name}_longer"] = ended.count(remaining_s > 0)
        features[f"{name}_shorter"] = ended.count(remaining_s <= 0)

    hazards = np.stack([hazards_per_s[name] for name in SCHEDULES], axis=1)
    hazards = np.log1p(hazards * np.float32(HOUR_S))
    soon = hazards @ (np.where(EDGES_S[1:] <= _HALF_HOUR_S, WIDTHS_S, 0) / _HALF_HOUR_S).astype(np.float32)
    features |= {f"{name}_soon": soon[:, index] for index, name in enumerate(SCHEDULES)}
    return features, hazards


def _timetable(departures: _Pairs, period_s: float) -> Floats:
    """The rate of departures in each bin, at the same time of earlier days or hours."""
    periods_ago = np.ceil((departures.age_s - _TIMETABLE_SLACK_S) / period_s)
    lead_s = periods_ago * period_s - departures.age_s
    is_earlier = periods_ago > 0
    # Only the periods with some departure count, since nothing may be on record of the others.
    stride = int(periods_ago.max(initial=0)) + 1
    case_periods = np.unique(departures.case[is_earlier] * stride + periods_ago[is_earlier].astype(np.int64))
    periods = np.bincount(case_periods // stride, minlength=departures.cases)

    is_due = is_earlier & (lead_s < EDGES_S[-1])
    cases, passed = _passed_by_edge(departures.case[is_due], lead_s[is_due], _TIMETABLE_SLACK_S)
    rate_per_s = np.zeros((departures.cases, BINS), np.float32)
    rate_per_s[cases] = np.diff(passed) / WIDTHS_S / (periods[cases, None] + 1)
    return rate_per_s


def _stay_hazard(ended: _Pairs, remaining_s: Floats) -> Floats:
    """Of the earlier stays that lasted until each bin, the share that ended per second in it."""
    slack_s = _TIMETABLE_SLACK_S + _STAY_SLACK_SHARE * ended.stay_s
    is_open = remaining_s > -slack_s
    cases, passed = _passed_by_edge(ended.case[is_open], remaining_s[is_open], slack_s[is_open, None])
    lasting = ended.total(is_open)[cases, None] - passed[:, :-1]
    hazard_per_s = np.zeros((ended.cases, BINS), np.float32)
    # One more stay is taken to last, so that a single earlier one is no certainty.
    hazard_per_s[cases] = np.diff(passed) / WIDTHS_S / (lasting + 1)
    return hazard_per_s


def _passed_by_edge(case: Ints, lead_s: Floats, slack_s: float | Floats) -> tuple[Ints, Floats]:
    """The cases that have any times, and how many of those lie before each edge, each spread by the slack."""
    passed = np.clip((EDGES_S - lead_s[:, None]) / (2 * slack_s) + 0.5, 0, 1)
    cases, owner = np.unique(case, return_inverse=True)
    summing = coo_array((np.ones(len(case)), (owner, np.arange(len(case)))), shape=(len(cases), len(case)))
    return cases, summing.tocsr() @ passed
