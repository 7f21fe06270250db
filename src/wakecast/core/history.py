"""What a forecaster may know about a ship at a cut-off.

Paths are metres in the ship's frame: centred on its last report, first axis ahead, second to starboard.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.geodesy import Frames
from wakecast.core.interpolation import weights
from wakecast.core.timing import Timing

if TYPE_CHECKING:
    from wakecast.memory.precedents import Precedents

STATES = ("under way", "slow", "stopped", "speed unknown")
UNDER_WAY, SLOW, STOPPED, SPEED_UNKNOWN = range(len(STATES))
# A fix is a ship's state in the terms of an AIS report: degrees and knots.
FIELDS = ("lon", "lat", "sog", "cog", "heading")
LON, LAT, SOG, COG, HEADING = range(len(FIELDS))


@dataclass(frozen=True)
class History(Rows):
    """What a forecaster is given. Each row is a case: a ship, as known at its last report before a cut-off.

    Paths are metres from that report: first ahead, then to starboard. Index a history like an array to
    take some of its cases.

    Attributes:
        mmsi: The ship's MMSI. A ship with a text id has a negative number.
        issued_s: The time of the last report, in Unix seconds.
        speed_m_s: The speed over ground. It is zero if the ship is stopped, or if the speed is not known.
        heading_deg: The heading, or NaN if it is not reported.
        state: 0 for under way, 1 for slow, 2 for stopped, and 3 for a first report without speed or course.
        ship_type: An index into `wakecast.core.schema.SHIP_TYPES`.
        length_m: The ship's length, or NaN if it is not reported.
        tracked_s: How far back the track goes. Before that, the past continues the first report's motion.
            It is zero for a moving ship that was silent for the whole history, and for over 75 minutes.
        report_gap_s: The time since the report before.
        past_m: The positions at `timing.lags_s`, as `[case, lag, 2]`.
        past_velocity_m_s: The velocities at those lags, as `[case, lag, 2]`.
        frames: The ship's position and course, which define its coordinate frame.
        timing: The times of the history and of the forecast.
        precedents: Past passages through the same place, if the forecaster's `Needs` ask for them.
        past_fixes: The past as `[case, step, field]`, oldest first, if `Needs` ask for it. The fields are
            lon, lat, sog, cog and heading, in degrees and knots.
        neighbours: The same for nearby ships, as `[case, ship, step, field]`, if `Needs` ask for it.
            It is NaN where there is no ship.
    """

    mmsi: Ints
    issued_s: Floats
    speed_m_s: Floats
    heading_deg: Floats
    state: Ints
    ship_type: Ints
    length_m: Floats
    tracked_s: Floats
    report_gap_s: Floats
    past_m: Floats
    past_velocity_m_s: Floats
    frames: Frames
    timing: Timing
    precedents: Precedents | None = None
    past_fixes: Floats | None = None
    neighbours: Floats | None = None

    @property
    def moving(self) -> Bools:
        """Whether each ship is under way or slow."""
        return self.state <= SLOW

    def position_ago_m(self, lags_s: Floats) -> Floats:
        """Find where each ship was at any times. Before the history starts, its mean velocity is assumed.

        Args:
            lags_s: Seconds before the last report.

        Returns:
            The positions, as `[case, lag, 2]`.
        """
        stretch = np.maximum(lags_s / self.timing.lags_s[-1], 1)[:, None]
        matrix = weights(self.timing.lags_s, lags_s, "linear") * stretch
        return matrix.astype(np.float32) @ self.past_m

    def dead_reckoning_m(self, leads_s: Floats) -> Floats:
        """Find where each ship will be if it keeps its speed and course.

        Args:
            leads_s: Seconds after the last report.

        Returns:
            The positions, as `[case, lead, 2]`.
        """
        return self.frames.reckon(self.speed_m_s, leads_s)


@dataclass(frozen=True)
class Examples(Rows):
    """Training or validation examples: histories, with what happened next.

    Attributes:
        history: What was known at each cut-off.
        truth_m: Where the ship went, as `[case, step, 2]` in its frame. It is NaN after the track ends.
        voyage: A number for each case's track. Cases of one voyage are not independent.
        true_fixes: The truth as `[case, step, field]`, if the history has `past_fixes`.
    """

    history: History
    truth_m: Floats
    voyage: Ints
    true_fixes: Floats | None = None
