"""All that the network is told about a stopped ship."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Floats, Rows, squash
from wakecast.core.history import History
from wakecast.core.schema import SHIP_TYPES
from wakecast.leaving.earlier_stays import DAY_S, read_earlier_stays
from wakecast.leaving.movements import Movements
from wakecast.leaving.nearby_ships import read_nearby_ships
from wakecast.leaving.own_reports import OwnReports
from wakecast.leaving.visibility import Visibility

_OLDEST_REPORT_S = 600.0


@dataclass(frozen=True)
class Features(Rows):
    """Stored weights depend on the order and the scale of these: a change needs a migration."""

    values: Floats  # [case, feature]
    schedules: Floats  # [case, schedule, bin]


def build_features(
    own: OwnReports, movements: Movements, history: History, visibility: Visibility
) -> Features:
    of_stays, schedules = read_earlier_stays(movements, history, visibility, own.still_s)
    of_traffic = read_nearby_ships(own.tracks, history, visibility.cutoff_s)
    named = own.features() | of_stays | of_traffic | _circumstances(history, visibility)
    return Features(np.array(list(named.values()), np.float32).T, schedules)


def _circumstances(history: History, visibility: Visibility) -> Arrays:
    solar_angle = 2 * np.pi * (history.issued_s / DAY_S % 1) + np.radians(history.frames.lon)
    silent_s = np.minimum(visibility.cutoff_s - history.issued_s, _OLDEST_REPORT_S)
    features = {
        "night": np.cos(solar_angle),
        "morning": np.sin(solar_angle),
        "silent": squash(silent_s, 60),
        "reports_span": squash(visibility.cutoff_s - visibility.reports_from_s, 300),
    }
    return features | {name: history.ship_type == index for index, name in enumerate(SHIP_TYPES)}
