"""Other units, in ours."""

import math

from wakecast.core.geodesy import KNOT_M_S, NAUTICAL_MILE_M

_STATUTE_MILE_M = 1609.344

M_S_KN = 1 / KNOT_M_S
KM_H_KN = 1000 / NAUTICAL_MILE_M
MPH_KN = _STATUTE_MILE_M / NAUTICAL_MILE_M
RADIAN_DEG = 180 / math.pi
FOOT_M = 0.3048
