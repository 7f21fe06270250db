"""What the collision regulations (COLREGs) call a meeting, and which ship they tell to keep clear."""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Points
from wakecast.core.geodesy import KNOT_M_S

KINDS = ("overtaking", "crossing", "head-on", "stopped")
OVERTAKING, CROSSING, HEAD_ON, STOPPED = range(len(KINDS))

_AT_REST_M_S = 1 * KNOT_M_S
# Rule 13: a ship overtakes if it comes up from more than 22.5 degrees abaft the other's beam.
_ASTERN_RAD = np.radians(112.5)
# Rule 14: "reciprocal or nearly reciprocal courses".
_RECIPROCAL_RAD = np.radians(174)
# In a channel that bends, ships that go opposite ways seldom have reciprocal courses.
_OPPOSITE_RAD = np.radians(150)
# Rule 18, by AIS status: a ship keeps clear of those with a higher rank.
_RANK_BY_STATUS = {8: 1, 7: 2, 4: 3, 3: 4, 2: 4}  # sailing, fishing, deep draught, restricted, no command


def meeting_kinds(velocity_m_s: Points, in_channel: Bools) -> Ints:
    """Indexes into `KINDS`, from the velocities [pair, ship] at the closest approach."""
    angle_rad = np.abs(np.angle(velocity_m_s[:, 0] * velocity_m_s[:, 1].conj()))
    # Each line overrules those above it.
    kind = np.full(len(angle_rad), CROSSING)
    kind[angle_rad >= np.where(in_channel, _OPPOSITE_RAD, _RECIPROCAL_RAD)] = HEAD_ON
    kind[(np.abs(_bearing_rad(velocity_m_s)) > _ASTERN_RAD).any(axis=1)] = OVERTAKING
    kind[np.abs(velocity_m_s).min(axis=1) < _AT_REST_M_S] = STOPPED
    return kind


def gives_way(kind: Ints, velocity_m_s: Points, status: Floats) -> Bools:
    """[pair, ship]: whether each ship must keep clear. Head-on, both must."""
    speed_m_s = np.abs(velocity_m_s)
    is_faster = speed_m_s >= speed_m_s[:, ::-1]
    rank = np.zeros(status.shape)
    for code, code_rank in _RANK_BY_STATUS.items():
        rank[status == code] = code_rank
    # Rule 15: the ship that has the other on its starboard side.
    has_other_to_starboard = _bearing_rad(velocity_m_s) > 0
    return np.select(
        [np.isin(kind, (OVERTAKING, STOPPED))[:, None], rank != rank[:, ::-1], kind[:, None] == HEAD_ON],
        [is_faster, rank < rank[:, ::-1], True],
        has_other_to_starboard,
    )


def _bearing_rad(velocity_m_s: Points) -> Floats:
    """[pair, ship]: the angle off each ship's bow from which the other one comes."""
    comes_from = velocity_m_s - velocity_m_s[:, ::-1]
    return np.angle(comes_from * velocity_m_s.conj())
