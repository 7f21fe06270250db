"""Examples for the network: ships at remembered fixes, and where they were some hours later."""

import numpy as np

from wakecast.core.arrays import Arrays, Floats, Ints, batches, join, length
from wakecast.core.geodesy import Frames, angle_deg, compass_axes, to_lat_lon
from wakecast.longrange.features import network_inputs
from wakecast.longrange.voyages import Fixes, VoyageMemory
from wakecast.longrange.ways import find_ways

LONGEST_LEAD_S = 24 * 3600.0

_SHORTEST_LEAD_S = 1500.0
_SHARE_AT_REST = 0.2
_LONGEST_TRUTH_GAP_S = 3.5 * 3600
_STILL_M = 1000.0
_TRIES_PER_CASE = 4
_MOST_TRIES_PER_FIX = 8
_CASES_AT_ONCE = 1000


def pick_cases(
    memory: VoyageMemory, period_s: tuple[float, float], count: int, random: np.random.Generator
) -> tuple[Ints, Floats, Floats]:
    """Fixes, leads, and the true positions then, all within the period. They are sorted by lead."""
    fixes = memory.fixes
    start_s, end_s = period_s
    rows = np.flatnonzero((fixes.time_s >= start_s) & (fixes.time_s < end_s))

    def drawn(group: Ints, share: float) -> Ints:
        tries = min(round(_TRIES_PER_CASE * share * count), _MOST_TRIES_PER_FIX * len(group))
        return random.choice(group, tries)

    under_way = fixes.under_way[rows]
    rows = np.append(drawn(rows[under_way], 1 - _SHARE_AT_REST), drawn(rows[~under_way], _SHARE_AT_REST))
    lead_s = np.exp(random.uniform(np.log(_SHORTEST_LEAD_S), np.log(LONGEST_LEAD_S), len(rows)))

    # One rising number for ship and time, so that one search serves all ships.
    ship = np.cumsum(np.diff(fixes.mmsi, prepend=0) != 0)
    clock_s = fixes.time_s - fixes.time_s.min(initial=np.inf)
    key = ship * (clock_s.max(initial=0) + 2 * LONGEST_LEAD_S) + clock_s
    before = np.searchsorted(key, key[rows] + lead_s) - 1
    after = np.minimum(before + 1, len(fixes) - 1)
    gap_s = fixes.time_s[after] - fixes.time_s[before]
    leg_m = fixes.xyz[after] - fixes.xyz[before]
    is_known = memory.goes_on[before] & (fixes.time_s[after] < end_s)
    is_known &= (gap_s <= _LONGEST_TRUTH_GAP_S) | (length(leg_m) < _STILL_M)
    share = (fixes.time_s[rows] + lead_s - fixes.time_s[before]) / np.maximum(gap_s, 1)

    kept = random.permutation(np.flatnonzero(is_known))[:count]
    kept = kept[np.argsort(lead_s[kept])]
    return rows[kept], lead_s[kept], (fixes.xyz[before] + share[:, None] * leg_m)[kept]


def make_examples(
    memory: VoyageMemory,
    period_s: tuple[float, float],
    count: int,
    random: np.random.Generator,
    sees_later_ships: bool = False,
) -> Arrays:
    """With `sees_later_ships`, one day of traffic can stand for a longer past. A ship never sees its own."""
    rows, lead_s, truth_xyz = pick_cases(memory, period_s, count, random)
    parts: list[Arrays] = []
    for batch in batches(len(rows), _CASES_AT_ONCE) if len(rows) else ():
        ships = memory.fixes[rows[batch]]
        frames = frames_of(ships)
        cutoff_s = ships.time_s + (np.inf if sees_later_ships else 0)
        ways, analogue = find_ways([memory], ships, frames, cutoff_s, float(lead_s[batch].max()))
        inputs = network_inputs(ships, frames, ways, analogue, lead_s[batch])
        inputs["component"] = inputs["component"].astype(np.float16)
        truth = frames.project(truth_xyz[batch, None])[:, 0] / inputs["unit_m"][:, None]
        labels: Arrays = {
            "truth": truth,
            "lead_s": lead_s[batch],
            "under_way": ships.under_way,
            "mmsi": ships.mmsi,
        }
        parts.append(inputs | labels)
    return join(parts) if parts else {}


def frames_of(ships: Fixes) -> Frames:
    lat, lon = to_lat_lon(ships.xyz.astype(np.float64))
    north_and_east = np.einsum("cij,cj->ci", compass_axes(lat, lon), ships.velocity_m_s)
    return Frames.at(lat, lon, angle_deg(north_and_east))
