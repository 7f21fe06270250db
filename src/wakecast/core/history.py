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
    """One row per case: a ship, as it was known at its last report before a cut-off."""

    mmsi: Ints
    issued_s: Floats
    speed_m_s: Floats  # zero when stopped, and when not known
    heading_deg: Floats  # NaN when not reported
    state: Ints  # into STATES; the speed is unknown at a first report that lacks speed or course
    ship_type: Ints  # into SHIP_TYPES
    length_m: Floats  # NaN when not reported
    tracked_s: Floats  # how far back the track goes; before that, the past is the first report's motion
    report_gap_s: Floats  # since the report before
    past_m: Floats  # [case, lag, 2]
    past_velocity_m_s: Floats  # [case, lag, 2]

    frames: Frames  # its position and course
    timing: Timing
    # Only for forecasters that ask, through `Needs`:
    precedents: Precedents | None = None
    past_fixes: Floats | None = None  # [case, step, FIELDS], oldest first
    neighbours: Floats | None = None  # [case, ship, step, FIELDS], as past_fixes; NaN where there is no ship

    @property
    def moving(self) -> Bools:
        return self.state <= SLOW

    def position_ago_m(self, lags_s: Floats) -> Floats:
        """[case, lag, 2] at any lags; beyond the history, at its mean velocity."""
        stretch = np.maximum(lags_s / self.timing.lags_s[-1], 1)[:, None]
        matrix = weights(self.timing.lags_s, lags_s, "linear") * stretch
        return matrix.astype(np.float32) @ self.past_m

    def dead_reckoning_m(self, leads_s: Floats) -> Floats:
        """[case, lead, 2]: where the present speed and course lead."""
        return self.frames.reckon(self.speed_m_s, leads_s)


@dataclass(frozen=True)
class Examples(Rows):
    """Histories with what happened next, for training and scoring."""

    history: History
    truth_m: Floats  # [case, step, 2]; NaN after the track ends
    voyage: Ints  # cases of one voyage are not independent
    true_fixes: Floats | None = None  # [case, step, FIELDS], if the history has past_fixes
