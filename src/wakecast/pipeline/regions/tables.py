"""Samples and regions as tables. Each row names its `case`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Bools, Floats, Ints, batches
from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.geodesy import Frames
from wakecast.core.history import History
from wakecast.core.polygons import Shapes, ellipses, to_degrees
from wakecast.core.schema import MAX_ROWS_IN_MEMORY, time_column
from wakecast.core.timing import Timing
from wakecast.pipeline.regions.drawing import draw_batches
from wakecast.pipeline.regions.land import Land
from wakecast.pipeline.regions.levels import PATHS_PER_REGION, levels_at
from wakecast.pipeline.regions.outline import Cloud
from wakecast.pipeline.regions.shore import Shore
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

# Text may hold several, with commas between them.
type Leads = Duration | Iterable[Duration]

MAX_SAMPLES = 10_000
MAX_REGIONS = 1_000_000
MAX_SEED = 2**63 - 1
M2_PER_KM2 = 1e6

_ELLIPSES_PER_BATCH = 5000


def steps_of(leads: Leads | None, timing: Timing) -> Ints:
    """The numbers of the steps at these leads, rising and each once. By default, the last."""
    if leads is None:
        return np.array([len(timing.leads_s) - 1])
    if isinstance(leads, str):
        leads = leads.split(",")
    elif not isinstance(leads, Iterable):
        leads = [leads]
    steps = set()
    for lead in leads:
        lead_s = duration_s(lead, "a region's lead")
        matching = np.flatnonzero(np.isclose(timing.leads_s, lead_s))
        if not len(matching):
            raise SettingError(
                f"there is no region at {spell_duration(lead_s)}: a lead must be a whole number of steps of "
                f"{spell_duration(timing.step_s)}, up to the horizon of {spell_duration(timing.horizon_s)}"
            )
        steps.add(int(matching[0]))
    if not steps:
        raise SettingError("regions need at least one lead, such as 30m")
    return np.array(sorted(steps))


def sample_table(
    predictor: Predictor, cases: Cases, count: int, seed: int, land: Land | None
) -> pl.DataFrame:
    """One row per case, sample and step."""
    leads_s = predictor.model.timing.leads_s
    _require_whole_number("the number of samples", count, 1, MAX_SAMPLES)
    _require_whole_number("seed", seed, 0, MAX_SEED)
    rows_per_case = int(count) * len(leads_s)
    if len(cases) * rows_per_case > MAX_ROWS_IN_MEMORY:
        raise SettingError(
            f"that makes more than {MAX_ROWS_IN_MEMORY:,} rows: use fewer samples or fewer ships"
        )

    tables = []
    for drawn in draw_batches(predictor, cases, count, leads_s, seed, land):
        history = drawn.history
        lat, lon = history.frames.locate(drawn.paths_m.reshape(len(history), rows_per_case, 2))
        case, sample, step = np.indices(drawn.paths_m.shape[:-1], np.int32).reshape(3, -1)
        columns = {
            "case": case + drawn.rows.start,
            "sample": sample,
            "issued": time_column(history.issued_s[case]),
            "time": time_column(history.issued_s[case] + leads_s[step]),
            "lat": lat.ravel(),
            "lon": lon.ravel(),
        }
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def require_few_enough_regions(case_count: int, steps: Ints) -> None:
    if case_count * len(steps) > MAX_REGIONS:
        raise SettingError(f"that makes more than {MAX_REGIONS:,} regions: use fewer leads or fewer ships")


def region_table(
    predictor: Predictor, cases: Cases, history: History, forecast: Forecast, steps: Ints, land: Land | None
) -> pl.DataFrame:
    """One row per case and step, with its `geometry` as WKB."""
    leads_s = history.timing.leads_s[steps]
    is_elliptic = predictor.is_elliptic(cases, leads_s)
    shores: dict[int, Shore | None] = {}
    if land is not None:
        for case in np.flatnonzero(is_elliptic.any(axis=1)).tolist():
            shores[case] = Shore.near(land, history.frames[case : case + 1], _reach_m(forecast, case))
            # Land changes where a moving ship may go, so its paths must be drawn.
            if shores[case] is not None and history.moving[case]:
                is_elliptic[case] = False

    parts = [
        *_elliptic_regions(history, forecast, steps, is_elliptic, shores),
        *_drawn_regions(predictor, cases, leads_s, ~is_elliptic, land),
    ]
    table = pl.concat(parts).sort("case", "lead")
    issued_s = history.issued_s[table["case"].to_numpy()]
    return table.select(
        "case",
        issued=time_column(issued_s),
        time=time_column(issued_s + leads_s[table["lead"].to_numpy()]),
        geometry="geometry",
        area_km2="area_km2",
    )


def _require_whole_number(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise SettingError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def _reach_m(forecast: Forecast, case: int) -> Floats:
    """The corners of the box around each ellipse."""
    return np.abs(forecast.path_m[case]) + np.linalg.norm(forecast.spread_m[case], axis=-1)


def _elliptic_regions(
    history: History, forecast: Forecast, steps: Ints, wanted: Bools, shores: dict[int, Shore | None]
) -> Iterator[pl.DataFrame]:
    pairs = np.argwhere(wanted)
    for rows in batches(len(pairs), _ELLIPSES_PER_BATCH):
        case, lead = pairs[rows].T
        shapes_m = ellipses(forecast.path_m[case, steps[lead]], forecast.spread_m[case, steps[lead]])
        yield _rows(case, lead, shapes_m, history.frames[case], [shores.get(number) for number in case])


def _drawn_regions(
    predictor: Predictor, cases: Cases, leads_s: Floats, wanted: Bools, land: Land | None
) -> Iterator[pl.DataFrame]:
    chosen = np.flatnonzero(wanted.any(axis=1))
    if not len(chosen):
        return
    levels = levels_at(predictor.model.region_levels, leads_s)
    for drawn in draw_batches(predictor, cases[chosen], PATHS_PER_REGION, leads_s, seed=0, land=land):
        case, lead = np.nonzero(wanted[chosen[drawn.rows]])
        # The levels are calibrated on moving ships.
        shares = np.where(drawn.history.moving[case], levels[lead], COVERAGE)
        shapes_m = np.empty(len(case), object)
        for row, share in enumerate(shares):
            outline_m = Cloud.of(drawn.paths_m[case[row], :, lead[row]]).outline(share)
            shapes_m[row] = drawn.fleet.afloat_part(case[row], outline_m)
        shores = [drawn.shores[number] for number in case]
        yield _rows(chosen[drawn.rows][case], lead, shapes_m, drawn.history.frames[case], shores)


def _rows(
    case: Ints, lead: Ints, shapes_m: Shapes, frames: Frames, shores: list[Shore | None]
) -> pl.DataFrame:
    area_km2 = shapely.area(shapes_m) / M2_PER_KM2
    shapes = to_degrees(shapes_m, frames)
    for row, shore in enumerate(shores):
        if shore is not None:
            afloat = shore.cut(shapes[row])
            area_km2[row] *= afloat.area / shapes[row].area
            shapes[row] = afloat
    return pl.DataFrame({"case": case, "lead": lead, "geometry": wkb_column(shapes), "area_km2": area_km2})


def wkb_column(shapes: Shapes) -> pl.Series:
    """With the outer rings anticlockwise, as GeoJSON wants them."""
    return pl.Series(shapely.to_wkb(shapely.orient_polygons(shapes)).tolist(), dtype=pl.Binary)
