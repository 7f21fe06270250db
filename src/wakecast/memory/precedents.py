"""What route memory gives a forecaster, and the rules by which it is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.memory.passages import Passages

# How long ago a ship's position is compared with a passage's.
MATCH_LAGS_S = (60.0, 240.0, 720.0, 1500.0)
# Ways to replay a passage: as sailed, with its pace scaled to the ship's, and at the ship's present speed.
REPLAYS = ("as sailed", "scaled", "steady")
AS_SAILED = REPLAYS.index("as sailed")
SCALED = REPLAYS.index("scaled")
STEADY = REPLAYS.index("steady")
# The steady replay goes on to these multiples of the horizon, for a ship that gathers speed.
BEYOND = (1.15, 1.35, 1.6, 2.0)


@dataclass(frozen=True)
class Precedents(Rows):
    """Past passages through each ship's position, best match first. Shapes start [case, passage]."""

    mismatch: Floats  # infinite where there is no passage; the other fields are then zero
    offset_m: Floats  # [.., 2]: where it came closest to the ship's position
    velocity_m_s: Floats  # [.., 2]
    past_m: Floats  # [.., MATCH_LAGS_S, 2], from its closest point
    future_m: Floats  # [.., REPLAYS, node, 2], from its closest point
    beyond_m: Floats  # [.., BEYOND, 2]
    known_share: Floats  # [.., REPLAYS]: how much of the future was seen; the rest is carried straight on
    age_s: Floats
    backwards: Bools  # sailed the other way, and replayed in reverse
    mmsi: Ints
    ship_type: Ints
    length_m: Floats
    # To read more of the passages later:
    place: Floats  # [.., PLACE_SIZE]
    cutoff_s: Floats  # [case]
    memories: Sequence[Passages]


class Matching(NamedTuple):
    """A passage's mismatch with a ship is a sum of differences, each in its own unit, and of penalties."""

    position_m: float = 150.0
    velocity_m_s: float = 1.0
    four_minutes_ago_m: float = 400.0
    twelve_minutes_ago_m: float = 1500.0
    other_ship: float = 1.0
    other_type: float = 0.5
    backwards: float = 2.0
    unseen_future: float = 3.0
    worst: float = 25.0  # the most that still counts as a match
