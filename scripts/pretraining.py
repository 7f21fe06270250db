"""Makes the base weights, from traffic that is varied until it looks like anyone's."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np
import polars as pl

from wakecast.core.arrays import Arrays, Ints, batches, join
from wakecast.core.schema import ship_numbers, unix_seconds
from wakecast.core.timing import Timing
from wakecast.forecasters.wake.features import training_arrays
from wakecast.forecasters.wake.forecaster import Wake, WakeSettings
from wakecast.forecasters.wake.loss import TrainableWake
from wakecast.pipeline.inputs import InputBuilder
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.splits import at_most, learnable_rows
from wakecast.training.loop import train_network, weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)

EPOCHS, MAX_CASES = 7, 1_600_000

# Each view of the traffic has its own horizon in minutes, its share of the cases, and its own damage.
_VIEWS = ((30, 0.25), (30, 0.2), (20, 0.1), (12, 0.05), (45, 0.1), (60, 0.1), (120, 0.08), (180, 0.12))
# Shares of ships that report this rarely, that give positions only, and that seem to report often.
_THINNED = {120.0: 0.04, 180.0: 0.04, 360.0: 0.06, 600.0: 0.08}
_POSITIONS_ONLY, _FREQUENT = 0.2, 0.3
_VALIDATING_SHIPS, _CASES_AT_ONCE = 0.04, 20_000


def pretrain(reports: pl.DataFrame, run: Run) -> Arrays:
    """The weights of a default `wake` network. Whole ships validate, so knowing them is no help."""
    random, settings = np.random.default_rng(run.seed), WakeSettings(base=False)
    ships = np.unique(ship_numbers(reports["mmsi"]))
    validating = ships[random.random(len(ships)) < _VALIDATING_SHIPS]
    training, validation = [], []
    for minutes, share in _VIEWS:
        wake = Wake(Timing(horizon_s=60.0 * minutes), settings)
        tracks = to_tracks(_damaged(reports, random), Cleaning())
        builder = InputBuilder(wake.needs, wake.timing, tracks)
        rows = at_most(learnable_rows(tracks, tracks.moving, 60.0), round(share * run.max_cases), random)
        held = np.isin(tracks.mmsi[rows], validating)
        training += _examples(builder, rows[~held], random)
        validation += _examples(builder, rows[held], random)
        log.info("%s cases of %d minutes", f"{len(rows):,}", minutes)
    network, studied = TrainableWake(wake.sizes, 0.0, run.seed), join(training)
    network.note_inputs(studied)
    train_network(network, studied, join(validation), Recipe(EPOCHS, batch_size=512, learning_rate=4e-3), run)
    return weights_of(network)


def _damaged(reports: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    ships, ship = np.unique(ship_numbers(reports["mmsi"]), return_inverse=True)
    shares = [*_THINNED.values(), 1 - sum(_THINNED.values())]
    every_s = random.choice([*_THINNED, 1.0], len(ships), p=shares)[ship]
    slot = (unix_seconds(reports["time"]) / every_s + random.random(len(ships))[ship]).astype(np.int64)
    bare = (random.random(len(ships)) < _POSITIONS_ONLY)[ship]
    motion = pl.when(~pl.Series(bare)).then(pl.col("^(sog|cog|heading)$"))
    return reports.with_columns(motion).filter(pl.Series(ship << 32 | slot).is_first_distinct())


def _examples(builder: InputBuilder, rows: Ints, random: np.random.Generator) -> list[Arrays]:
    parts = []
    for part in batches(len(rows), _CASES_AT_ONCE):
        examples = builder.examples(rows[part])
        gap_s = examples.history.report_gap_s
        # Archives keep one report a minute, where a receiver hears one every few seconds.
        frequent = (gap_s > 0) & (gap_s < 90) & (random.random(len(gap_s)) < _FREQUENT)
        gap_s = np.where(frequent, np.exp(random.uniform(0, np.log(60), len(gap_s))), gap_s)
        history = dataclasses.replace(examples.history, report_gap_s=gap_s)
        parts.append(training_arrays(dataclasses.replace(examples, history=history)))
    return parts
