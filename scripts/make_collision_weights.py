"""Train the three networks that judge meetings of two ships.

    python scripts/make_collision_weights.py AIS_2020_01_01.zip

The examples are kept in `--work`, so running it again resumes. The same files and seed give the same weights
on the same machine. Run make_alarm_rates.py after it.
"""

import functools
import logging
from collections.abc import Callable

import numpy as np
import polars as pl
from pretraining.collisions import contact_s, inject
from pretraining.holdout import LEFT_OUT, held_out, read_unseen, split
from pretraining.meetings import TrainableJudge, label, odds_examples, with_hidden_types, with_sizes
from pretraining.running import cached, start, weights_parser
from pretraining.views import degraded, with_memory

import wakecast
from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S
from wakecast.collision.danger import Converging, Encounters
from wakecast.collision.network import BASE_FILE, BASE_FORMAT, log_odds
from wakecast.core.arrays import Arrays, join
from wakecast.io.files.tensor_file import flatten
from wakecast.pipeline.one_call import ready_model
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s
from wakecast.training.loop import train_network
from wakecast.training.network import weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)

MEMORIES = ("whole", "recent", "whole")  # of each round of collisions
ODDS_CUTOFFS = {"whole": 100, "recent": 70}
AHEAD_S = 600.0
MINUTES_AT_ONCE = 120
SCREENED_SHARE = 0.15  # of the real meetings
VALIDATING_PLACES = 0.15
BAND_DEG = 0.05
# Alarms must be rare, so a real meeting weighs more than a collision.
COLLISION_WEIGHT = 0.1

RECIPE = Recipe(epochs=6, batch_size=512, learning_rate=4e-3, weight_decay=0.2, patience=6)
WIDTHS = {"screen": 32, "danger": 64, "odds": 64}
DROPOUTS = {"screen": 0.0, "danger": 0.15, "odds": 0.1}


class Round:
    """The traffic with one set of collisions in it."""

    def __init__(self, reports: pl.DataFrame, memory: str, seed: int) -> None:
        random = np.random.default_rng(seed)
        varied = with_hidden_types(with_sizes(reports, random), random)
        real = wakecast.clean(with_memory(varied, memory, random))
        altered, self.collisions = inject(real, random)
        self.contact_s = contact_s(wakecast.clean(altered), self.collisions)
        self.tracks = wakecast.clean(degraded(altered, random))
        log.info("Collisions by style: %s", np.bincount(self.collisions.style))

    def examples(self, encode: Callable[[Cases, Converging], tuple[Converging, np.ndarray]]) -> Arrays:
        cutoffs_s = regular_cutoffs_s(*self.tracks.period, CHECK_EVERY_S)
        parts = []
        for some_s in np.array_split(cutoffs_s, 1 + len(cutoffs_s) // MINUTES_AT_ONCE):
            ships = cases_at(self.tracks, some_s, MAX_AGE_S)
            pairs, inputs = encode(ships, Converging.found_among(self.tracks, ships, AHEAD_S))
            parts.append(
                {"inputs": inputs, **label(self.tracks, pairs.meetings, self.collisions, self.contact_s)}
            )
        examples = join(parts)
        examples["weight"][examples["happened"] > 0] *= COLLISION_WEIGHT
        return {name: part[examples["weight"] > 0] for name, part in examples.items()}


def danger_examples(traffic: Round, screen: Arrays) -> Arrays:
    predictor = Predictor.of(ready_model("wake"), traffic.tracks)

    def encode(ships: Cases, pairs: Converging) -> tuple[Converging, np.ndarray]:
        pairs = pairs[log_odds(screen, pairs.inputs()) > 0]
        return pairs, Encounters.of(predictor, ships, pairs, AHEAD_S).evidence

    return traffic.examples(encode)


def real_passes(reports: pl.DataFrame, memory: str, seed: int) -> Arrays:
    random = np.random.default_rng(seed)
    varied = with_hidden_types(degraded(reports, random), random)
    tracks = wakecast.clean(with_memory(varied, memory, random))
    cutoffs_s = np.sort(random.uniform(*tracks.period, ODDS_CUTOFFS[memory]))
    return odds_examples(Predictor.of(ready_model("wake"), tracks), cutoffs_s, random)


def trained(name: str, examples: Arrays, seed: int) -> Arrays:
    happened = examples["happened"]
    log.info("Training %s on %s rows, %s of them true", name, len(happened), happened.sum())
    validates = held_out(examples["lat"] // BAND_DEG, VALIDATING_PLACES, np.random.default_rng(0))
    training, validation = split(dict(examples), validates)
    network = TrainableJudge(training["inputs"], WIDTHS[name], DROPOUTS[name], seed)
    train_network(network, training, validation, RECIPE, Run(seed, progress=False, on_epoch=log.info))
    return weights_of(network)


def trained_screen(examples: Arrays, seed: int) -> Arrays:
    """Its output is shifted, so that it is above zero for `SCREENED_SHARE` of the real meetings."""
    weights = trained("screen", examples, seed)
    said = log_odds(weights, examples["inputs"])
    limit = np.quantile(said[examples["happened"] == 0], 1 - SCREENED_SHARE)
    weights["output.bias"] -= limit
    collides = examples["happened"] > 0
    share = np.average(said[collides] > limit, weights=examples["weight"][collides])
    log.info("It keeps %.3f of the collisions", share)
    return weights


def main() -> None:
    arguments = start(weights_parser(__doc__, BASE_FILE, "build/collision-weights"))
    work = arguments.work
    seed = arguments.seed
    reports = read_unseen(arguments.files).drop("name", strict=False)

    @functools.lru_cache(maxsize=1)
    def traffic(number: int) -> Round:
        return Round(reports, MEMORIES[number], seed + number)

    def screen_examples() -> Arrays:
        return traffic(0).examples(lambda _, pairs: (pairs, pairs.inputs()))

    screen = cached(work / "screen.npz", lambda: trained_screen(screen_examples(), seed))
    dangers = [
        cached(work / f"danger-{number}.npz", lambda number=number: danger_examples(traffic(number), screen))
        for number in range(len(MEMORIES))
    ]
    passes = [
        cached(work / f"odds-{memory}.npz", functools.partial(real_passes, reports, memory, seed))
        for memory in ODDS_CUTOFFS
    ]
    weights = {
        "screen": screen,
        "danger": trained("danger", join(dangers), seed),
        "odds": trained("odds", join(passes), seed),
    }
    BASE_FORMAT.write(arguments.out, {"left out": LEFT_OUT, "seed": seed}, flatten(weights))


if __name__ == "__main__":
    main()
