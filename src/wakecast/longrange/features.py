"""What the network is told about a ship and its ways at one lead.

Each way gives two components: as it was sailed, and at this ship's pace.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wakecast.core.arrays import Arrays, Floats, Ints, length, squash
from wakecast.core.geodesy import Frames
from wakecast.core.schema import SHIP_TYPES
from wakecast.longrange.analogues import ANALOGUES, OWN
from wakecast.longrange.following import AT_REST, LOST, NOT_YET_KNOWN, TICK_S
from wakecast.longrange.voyages import Fixes
from wakecast.longrange.ways import BACK, STAY, STRAIGHT, WAYS, Ways

WAY_OF_COMPONENT = np.r_[np.arange(WAYS), np.arange(ANALOGUES)]
IS_PACED = np.arange(len(WAY_OF_COMPONENT)) >= WAYS

_DAY_S = 86_400.0
_HOUR_S = 3600.0
_FAIRLY_UNLIKE = 4.0  # an analogue that is this unlike counts for about a third
# Distances are measured in the run of a ship that makes this much more than its speed.
_EXTRA_M_S = 1.0


def component_times_s(ways: Ways, component: Ints, lead_s: Floats) -> Floats:
    """The time on each component's way. `component` is [case, n], and `lead_s` is [case, n, lead]."""
    pace = np.take_along_axis(ways.pace, WAY_OF_COMPONENT[component], axis=1)
    return lead_s * np.where(IS_PACED[component], pace, 1)[..., None]


def unit_m(ships: Fixes, lead_s: Floats) -> Floats:
    return (length(ships.velocity_m_s) + _EXTRA_M_S) * lead_s


def network_inputs(ships: Fixes, frames: Frames, ways: Ways, analogue: Fixes, lead_s: Floats) -> Arrays:
    """For one lead of each case. Positions are in units of `unit_m`."""
    count = len(ships)
    way = WAY_OF_COMPONENT
    every = np.broadcast_to(np.arange(len(way)), (count, len(way)))
    time_s = component_times_s(ways, every, lead_s[:, None, None])[..., 0]
    unit = unit_m(ships, lead_s)[:, None]
    centre = ways.at(way, time_s) / unit[..., None]
    halfway = ways.at(way, time_s / 2) / unit[..., None]
    velocity_m_s = (ways.at(way, time_s + TICK_S) - ways.at(way, time_s - TICK_S)) / (2 * TICK_S)
    speed_m_s = length(velocity_m_s)
    is_present = ways.is_present[:, way]
    unguided = np.maximum(1 - ways.guided_s[:, way] / time_s, 0) * (way < ANALOGUES)
    ending = ways.ending[:, way]

    def of_analogue(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(count, WAYS, *values.shape[1:])[:, way]

    def differs(name: str) -> Floats:
        return length(of_analogue(getattr(analogue, name)) - getattr(ships, name)[:, None])

    earlier_s = ships.time_s[:, None] - of_analogue(analogue.time_s)
    stays_apart_m = differs("last_stay_xyz")
    columns = [
        *(np.broadcast_to(flag, every.shape) for flag in (way < OWN, IS_PACED)),
        *(np.broadcast_to(way == plain, every.shape) for plain in (STRAIGHT, STAY, BACK)),
        of_analogue(analogue.ship_type) == ships.ship_type[:, None],
        of_analogue(analogue.under_way),
        squash(ways.unlike[:, way], 0.5),
        squash(ways.offset_m[:, way], 500.0),
        squash(ways.offset_m[:, way] / unit, 0.03),
        squash(differs("velocity_m_s"), 0.3),
        squash(differs("mean_velocity_m_s"), 0.3),
        4 * np.log(ways.pace[:, way]),
        4 * np.abs(np.log(ways.pace[:, way])),
        np.isnan(stays_apart_m),
        squash(np.nan_to_num(stays_apart_m), 2000.0),
        squash(of_analogue(analogue.state_s), _HOUR_S) - squash(ships.state_s, _HOUR_S)[:, None],
        squash(np.abs(earlier_s), _DAY_S),
        np.cos(2 * np.pi * earlier_s / _DAY_S),
        np.cos(2 * np.pi * earlier_s / _DAY_S) > 0.97,
        np.log1p(ways.joins[:, way]),
        *(np.sqrt(unguided) * (ending == reason) for reason in (AT_REST, LOST, NOT_YET_KNOWN)),
        squash(speed_m_s, 0.5),
        squash(centre[..., 0], 0.5),
        squash(np.abs(centre[..., 1]), 0.1),
        squash(length(centre - centre[:, STRAIGHT, None]), 0.05),
        squash(length(halfway - halfway[:, STRAIGHT, None]), 0.05),
        squash(length(centre - centre[:, BACK, None]), 0.05) * is_present[:, BACK, None],
    ]
    course = np.where(speed_m_s[..., None] > 0.3, velocity_m_s / (speed_m_s[..., None] + 1e-6), [1, 0])
    is_as_sailed = is_present & (way < ANALOGUES) & ~IS_PACED
    inputs = {
        "ship": _of_ships(ships, frames, ways, lead_s),
        "component": np.stack(columns, axis=-1, dtype=np.float32),
        "centre": centre,
        "course": course,
        "is_present": is_present,
        "unit_m": unit[:, 0],
        "likeness": np.exp(-ways.unlike[:, way] / _FAIRLY_UNLIKE) * is_as_sailed,
        "is_lost": (unguided > 0) & (ending == LOST),
    }
    return {name: part.astype(np.float32, copy=False) for name, part in inputs.items()}


def _of_ships(ships: Fixes, frames: Frames, ways: Ways, lead_s: Floats) -> Floats:
    speed_m_s = length(ships.velocity_m_s)
    solar_rad = 2 * np.pi * ships.time_s / _DAY_S + np.radians(frames.lon)
    later_rad = solar_rad + 2 * np.pi * lead_s / _DAY_S
    from_stay_m = length(ships.xyz - ships.last_stay_xyz)
    return np.column_stack(
        [
            np.log(lead_s / (4 * _HOUR_S)),
            lead_s / (12 * _HOUR_S),
            squash(speed_m_s, 1.0),
            speed_m_s / 8,
            ships.under_way,
            squash(length(ships.velocity_m_s - ships.mean_velocity_m_s), 0.3),
            squash(speed_m_s - length(ships.mean_velocity_m_s), 0.3),
            squash(ships.state_s, _HOUR_S),
            np.isnan(from_stay_m),
            squash(np.nan_to_num(from_stay_m), 5000.0),
            ships.ship_type[:, None] == np.arange(len(SHIP_TYPES)),
            *(turn(angle) for angle in (solar_rad, later_rad) for turn in (np.sin, np.cos)),
            ways.is_present[:, :OWN].mean(axis=1),
            ways.is_present[:, OWN:ANALOGUES].mean(axis=1),
        ]
    )
