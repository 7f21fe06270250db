"""Varies the training traffic until it looks like anyone's: other horizons, reporting rates and memories."""

import dataclasses
import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Arrays, Bools, Ints, batches, join
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import Examples
from wakecast.core.schema import SHIP_TYPES, numbers, ship_numbers, ship_type, unix_seconds
from wakecast.core.timing import Timing
from wakecast.forecasters.wake.forecaster import Wake
from wakecast.forecasters.wake.settings import WakeSettings
from wakecast.pipeline.inputs import InputBuilder
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.splits import at_most, learnable_rows
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)


class View(NamedTuple):
    horizon_min: int
    share: float  # of all cases
    memory: str = "whole"  # "thin" has a tenth of the ships; "recent" has only the last hours
    open_water: bool = False  # only large ships at sea speed


VIEWS = (
    View(30, 0.22),
    View(30, 0.12),
    View(30, 0.12, "thin"),
    View(30, 0.10, "recent"),
    View(30, 0.05, "thin", open_water=True),
    View(12, 0.04),
    View(20, 0.05, "thin"),
    View(45, 0.06),
    View(60, 0.06, "thin"),
    View(120, 0.07),
    View(180, 0.08),
    View(180, 0.03, "thin"),
)
VALIDATING_SHIPS = 0.04

# Shares of ships that report this rarely, that give positions only, and that seem to report often.
_SHARE_BY_INTERVAL_S = {120.0: 0.04, 180.0: 0.04, 360.0: 0.06, 600.0: 0.08}
_POSITIONS_ONLY = 0.2
_FREQUENT = 0.3
_ARCHIVED_GAP_S = 90.0

_THIN_GROUPS = 10
_RECENT_S = 3 * 3600
_GOLDEN_ANGLE_DEG = 137.5078
_SEA_SPEED_KN = 8.0
_LARGE_TYPES = [SHIP_TYPES.index(name) for name in ("cargo", "tanker")]
_CASES_AT_ONCE = 20_000

type Encode = Callable[[Examples], Arrays]


def make_examples(reports: pl.DataFrame, count: int, seed: int, encode: Encode) -> tuple[Arrays, Arrays]:
    """The arrays to train and to validate on. Whole ships validate, so knowing them is no help."""
    random = np.random.default_rng(seed)
    ships = np.unique(ship_numbers(reports["mmsi"]))
    # The same ships in every stage of training.
    validating = ships[np.random.default_rng(0).random(len(ships)) < VALIDATING_SHIPS]
    training = []
    validation = []
    for view in VIEWS:
        wake = Wake(Timing(horizon_s=60.0 * view.horizon_min), WakeSettings())
        tracks = to_tracks(with_memory(degraded(reports, random), view.memory, random), Cleaning())
        builder = InputBuilder(wake.needs, wake.timing, tracks)
        among = _in_open_water(tracks) if view.open_water else tracks.moving
        rows = at_most(learnable_rows(tracks, among, wake.timing.step_s), round(view.share * count), random)
        validates = np.isin(tracks.mmsi[rows], validating)
        training += [encode(examples) for examples in _examples(builder, rows[~validates], random)]
        validation += [encode(examples) for examples in _examples(builder, rows[validates], random)]
        log.info("%s cases for %s", f"{len(rows):,}", view)
    return join(training), join(validation)


def degraded(reports: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """With some ships heard rarely, and some without speed, course and heading."""
    ships, ship = np.unique(ship_numbers(reports["mmsi"]), return_inverse=True)
    intervals_s = [*_SHARE_BY_INTERVAL_S, 1.0]
    shares = [*_SHARE_BY_INTERVAL_S.values(), 1 - sum(_SHARE_BY_INTERVAL_S.values())]
    interval_s = random.choice(intervals_s, len(ships), p=shares)[ship]
    phase = random.random(len(ships))[ship]
    slot = (unix_seconds(reports["time"]) / interval_s + phase).astype(np.int64)
    has_motion = (random.random(len(ships)) >= _POSITIONS_ONLY)[ship]
    motion = pl.when(pl.Series(has_motion)).then(pl.col("^(sog|cog|heading)$"))
    return reports.with_columns(motion).filter(pl.Series(ship << 32 | slot).is_first_distinct())


def with_memory(reports: pl.DataFrame, memory: str, random: np.random.Generator) -> pl.DataFrame:
    """Turns groups of reports round the Earth's axis, each its own way, so that they never see each other."""
    if memory == "whole":
        return reports
    if memory == "thin":
        ships, ship = np.unique(ship_numbers(reports["mmsi"]), return_inverse=True)
        group = random.integers(_THIN_GROUPS, size=len(ships))[ship]
    else:
        group = unix_seconds(reports["time"]) // _RECENT_S
    return reports.with_columns(lon=wrap_180(numbers(reports, "lon") + group * _GOLDEN_ANGLE_DEG % 360))


def _in_open_water(tracks: Tracks) -> Bools:
    is_large = np.isin(ship_type(numbers(tracks.reports, "vessel_type")), _LARGE_TYPES)
    return tracks.moving & is_large & (numbers(tracks.reports, "sog") >= _SEA_SPEED_KN)


def _examples(builder: InputBuilder, rows: Ints, random: np.random.Generator) -> Iterator[Examples]:
    for part in batches(len(rows), _CASES_AT_ONCE):
        examples = builder.examples(rows[part])
        gap_s = examples.history.report_gap_s
        # Archives keep one report a minute, where a receiver hears one every few seconds.
        is_frequent = (gap_s > 0) & (gap_s < _ARCHIVED_GAP_S) & (random.random(len(gap_s)) < _FREQUENT)
        short_gap_s = np.exp(random.uniform(0, np.log(60), len(gap_s)))
        history = dataclasses.replace(
            examples.history, report_gap_s=np.where(is_frequent, short_gap_s, gap_s)
        )
        yield dataclasses.replace(examples, history=history)
