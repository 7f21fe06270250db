"""Train the weights that the long-range model starts from.

    python scripts/make_longrange_weights.py AIS_2020_01_01.zip fishing.parquet ferries.parquet

Each file is one body of traffic. The same files and seed give the same weights on the same machine.
"""

import logging

import numpy as np
import polars as pl
from pretraining.holdout import LEFT_OUT, held_out, read_unseen, split
from pretraining.meetings import with_hidden_types
from pretraining.running import start, weights_parser
from pretraining.views import with_memory

import wakecast
from wakecast.core.arrays import Arrays, join
from wakecast.core.schema import ship_numbers, unix_seconds
from wakecast.longrange.examples import make_examples
from wakecast.longrange.loss import TrainableWays
from wakecast.longrange.model import BASE_FILE, BASE_FORMAT, STRETCH_LEADS_S, LongRangeModel
from wakecast.longrange.tuning import calibrated_stretch
from wakecast.longrange.voyages import VoyageMemory
from wakecast.training.loop import train_network
from wakecast.training.network import weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)

# The memory, the longest time between two reports of a ship, and the share of the cases.
VIEWS = (("whole", 600.0, 0.35), ("whole", 3600.0, 0.3), ("whole", 10_800.0, 0.1), ("thin", 3600.0, 0.25))
RECIPE = Recipe(epochs=4, batch_size=192, learning_rate=6e-3, weight_decay=0.03)
REPORTS_PER_CASE = 80
LEAST_CASES = 8000
VALIDATING_SHIPS = 0.08
# In a shorter file, later ships stand for earlier ones, or no voyage would be known to its end.
WHOLE_VOYAGES_S = 3 * 86_400


def thinned(reports: pl.DataFrame, longest_s: float, random: np.random.Generator) -> pl.DataFrame:
    ships, ship = np.unique(ship_numbers(reports["mmsi"]), return_inverse=True)
    interval_s = random.uniform(longest_s / 3, longest_s, len(ships))[ship]
    slot = (unix_seconds(reports["time"]) // interval_s).astype(np.int64)
    return reports.filter(pl.Series(ship << 32 | slot).is_first_distinct())


def examples_of(reports: pl.DataFrame, random: np.random.Generator) -> Arrays:
    count = max(len(reports) // REPORTS_PER_CASE, LEAST_CASES)
    is_short = np.ptp(unix_seconds(reports["time"])) < WHOLE_VOYAGES_S
    parts = []
    for memory, longest_s, share in VIEWS:
        view = thinned(reports, longest_s, random)
        if "vessel_type" in view.columns:
            view = with_hidden_types(view, random)
        voyages = VoyageMemory.from_tracks(wakecast.clean(with_memory(view, memory, random)))
        parts.append(make_examples(voyages, (-np.inf, np.inf), round(share * count), random, bool(is_short)))
    return join(parts)


def main() -> None:
    arguments = start(weights_parser(__doc__, BASE_FILE))
    random = np.random.default_rng(arguments.seed)
    examples = join([examples_of(read_unseen([file]), random) for file in arguments.files])

    training, validation = split(examples, held_out(examples["mmsi"], VALIDATING_SHIPS, random))

    network = TrainableWays(training, arguments.seed)
    train_network(
        network, training, validation, RECIPE, Run(arguments.seed, progress=False, on_epoch=log.info)
    )

    weights = weights_of(network)
    stretch = calibrated_stretch(LongRangeModel(weights, np.ones(len(STRETCH_LEADS_S))), validation)
    log.info("The ellipses are stretched by %s", stretch)
    header = {"cases": len(training["ship"]), "left out": LEFT_OUT, "seed": arguments.seed}
    BASE_FORMAT.write(arguments.out, header, LongRangeModel(weights, stretch).state())


if __name__ == "__main__":
    main()
