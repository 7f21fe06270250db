"""Train the weights that the model of arrivals starts from.

    python scripts/make_arriving_weights.py AIS_2020_01_01.zip fishing.parquet ferries.parquet

Each file is one body of traffic. Its examples are kept in `--work`, so running it again resumes. The same
files and seed give the same weights on the same machine.
"""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from pretraining.holdout import LEFT_OUT, held_out, read_unseen, split
from pretraining.running import cached, start, weights_parser
from pretraining.views import VALIDATING_SHIPS, degraded, with_memory

from wakecast.arriving.asking import Traffic
from wakecast.arriving.examples import make_examples
from wakecast.arriving.loss import TrainableArrivals
from wakecast.arriving.model import BASE_FILE, BASE_FORMAT
from wakecast.core.arrays import Arrays, join
from wakecast.core.timing import Timing
from wakecast.leaving.model import LeavingModel
from wakecast.memory.passages import Passages
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.training.loop import train_network
from wakecast.training.network import weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)


class View(NamedTuple):
    memory: str  # "thin" has a tenth of the ships
    share_by_hours: dict[float, float]  # of the cases, by the time that is asked about


VIEWS = (
    View("whole", {0.25: 0.03, 0.5: 0.06, 1: 0.13, 2: 0.24, 3: 0.16, 6: 0.08, 12: 0.04}),
    View("thin", {0.5: 0.04, 1: 0.06, 2: 0.07, 3: 0.05, 6: 0.02, 12: 0.02}),
)
RECIPE = Recipe(epochs=8, batch_size=192, learning_rate=5e-3, weight_decay=0.03)
REPORTS_PER_CASE = 18
# A small file is there for what the others lack, such as timetables, so it gets more than its share.
LEAST_CASES = 12_000


def examples_of(reports: pl.DataFrame, random: np.random.Generator) -> Arrays:
    count = max(len(reports) // REPORTS_PER_CASE, LEAST_CASES)
    parts = []
    for view in VIEWS:
        tracks = to_tracks(with_memory(degraded(reports, random), view.memory, random), Cleaning())
        traffic = Traffic(tracks, [Passages.from_tracks(tracks, Timing().horizon_s)], LeavingModel.base())
        for hours, share in view.share_by_hours.items():
            parts += make_examples(traffic, (-np.inf, np.inf), 3600 * hours, round(share * count), random)
            log.info("Made the examples for %s hours with a %s memory", hours, view.memory)
    return join(parts)


def cached_examples(file: str, work: Path, seed: int) -> Arrays:
    path = work / f"{Path(file).stem}.npz"
    return cached(path, lambda: examples_of(read_unseen([file]), np.random.default_rng(seed)))


def main() -> None:
    parser = weights_parser(__doc__, BASE_FILE, "build/arriving-weights")
    parser.add_argument("--epochs", type=int, default=RECIPE.epochs)
    arguments = start(parser)
    examples = join([cached_examples(file, arguments.work, arguments.seed) for file in arguments.files])
    validates = held_out(examples.pop("mmsi"), VALIDATING_SHIPS, np.random.default_rng(0))
    training, validation = split(examples, validates)

    network = TrainableArrivals(training, arguments.seed)
    checkpoint = arguments.work / "checkpoint"
    run = Run(arguments.seed, arguments.epochs, checkpoint=checkpoint, progress=False, on_epoch=log.info)
    train_network(network, training, validation, RECIPE, run)
    header = {"cases": len(training["ship"]), "left out": LEFT_OUT, "seed": arguments.seed}
    BASE_FORMAT.write(arguments.out, header, weights_of(network))


if __name__ == "__main__":
    main()
