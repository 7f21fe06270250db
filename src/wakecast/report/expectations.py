"""The shapes that show where an abnormal ship was expected."""

import numpy as np
import shapely

from wakecast.alerts.forecast_errors import under_way_before
from wakecast.alerts.rules import departure, silence, stop
from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Ints
from wakecast.core.clock import say_duration
from wakecast.pipeline.regions.tables import region_table
from wakecast.report.events import Shape
from wakecast.report.geometry import shapes_of
from wakecast.tracks.windows import Cases

_REGIONS_OF_A_ROUTE = 15


def expected_shapes(scene: Scene, kind: str, case: Cases) -> list[Shape]:
    """The path and the region of the forecast by which a rule judged one ship at one cut-off."""
    earlier = _forecast_row(scene, kind, case)
    if not len(earlier):
        return []
    issued = Cases(earlier, scene.tracks.time_s[earlier])
    history, forecast = scene.forecast(issued)
    leads_s = history.timing.leads_s
    step = int(np.abs(leads_s - (case.cutoff_s - issued.cutoff_s)).argmin())

    # A departure is outside the water that the ship was expected in at any time, and not only now.
    is_departure = kind == departure.DepartureRule.kind
    so_far = np.unique(np.linspace(0, step, _REGIONS_OF_A_ROUTE).round().astype(np.intp))
    steps = so_far if is_departure else np.array([step])
    regions = region_table(scene.predictor, issued, history, forecast, steps, land=None)
    lat, lon = history.frames.locate(np.pad(forecast.path_m[:, : step + 1], ((0, 0), (1, 0), (0, 0))))
    lead = say_duration(float(leads_s[step]))
    region_label = f"90% regions up to +{lead}" if is_departure else f"90% region at +{lead}"
    return [
        Shape("region", shapely.union_all(shapes_of(regions)), region_label),
        Shape("forecast", shapely.linestrings(lon[0], lat[0]), f"forecast for {lead}"),
    ]


def _forecast_row(scene: Scene, kind: str, case: Cases) -> Ints:
    """One row, or none if this kind of alert rests on no forecast."""
    match kind:
        case departure.DepartureRule.kind:
            found = departure.find_departures(scene, case)
            return found.earlier[np.argsort(found.score)[-1:]]
        case stop.StopRule.kind:
            return under_way_before(scene, case, stop.LEAD_S)[1]
        case silence.SilenceRule.kind:
            return case.row
    return case.row[:0]
