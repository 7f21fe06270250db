"""Train the weights that the model of leaving starts from.

    python scripts/make_leaving_weights.py AIS_2020_01_01.zip ferries.parquet

Each file is one body of traffic. The same files and seed give the same weights on the same machine.
"""

import logging

import numpy as np
import polars as pl
from pretraining.holdout import LEFT_OUT, held_out, read_unseen
from pretraining.running import start, weights_parser

from wakecast.core.arrays import Bools
from wakecast.core.timing import Timing
from wakecast.leaving.examples import Stays, sample_stays
from wakecast.leaving.learning import Descent, descend, loss
from wakecast.leaving.model import BASE_FILE, BASE_FORMAT
from wakecast.leaving.movements import Movements
from wakecast.leaving.network import initial_weights
from wakecast.memory.passages import Passages
from wakecast.tracks.cleaning import Cleaning, to_tracks

log = logging.getLogger(__name__)

DESCENT = Descent(epochs=8, learning_rate=3e-3, decay=0.2, input_noise=0.25, batch_size=1024)
MOST_CASES = 1_000_000
# Each view of the traffic lacks some columns, and has its share of the cases.
VIEWS = (((), 0.8), (("sog", "cog", "heading", "vessel_type", "status"), 0.2))
VALIDATING_SHIPS = 0.05
# A small file is there for what the others lack, such as timetables, so all its ships are trained on.
LEAST_SHIPS_TO_VALIDATE = 100


def stays_in(reports: pl.DataFrame, random: np.random.Generator) -> Stays:
    parts = []
    for missing, share in VIEWS:
        tracks = to_tracks(reports.drop(missing, strict=False), Cleaning())
        movements = Movements.of([Passages.from_tracks(tracks, Timing().horizon_s)])
        parts.append(sample_stays(tracks, movements, (-np.inf, np.inf), round(share * MOST_CASES), random))
    return Stays.joined(parts)


def validating(stays: Stays, random: np.random.Generator) -> Bools:
    has_enough_ships = len(np.unique(stays.mmsi)) >= LEAST_SHIPS_TO_VALIDATE
    return held_out(stays.mmsi, VALIDATING_SHIPS if has_enough_ships else 0, random)


def main() -> None:
    arguments = start(weights_parser(__doc__, BASE_FILE))
    random = np.random.default_rng(arguments.seed)
    of_files = [stays_in(read_unseen([file]), random) for file in arguments.files]
    stays = Stays.joined(of_files)
    validates = np.concatenate([validating(part, random) for part in of_files])
    training = stays[~validates]
    validation = stays[validates]

    initial = initial_weights(training.features, random)
    zeros = {name: np.zeros_like(part) for name, part in initial.items()}
    for epoch, weights in enumerate(descend(initial, zeros, training, DESCENT, random), start=1):
        if len(validation):
            log.info("Epoch %d: the loss on other ships is %.4f", epoch, loss(weights, validation))
    header = {"cases": len(training), "left out": LEFT_OUT, "seed": arguments.seed}
    BASE_FORMAT.write(arguments.out, header, weights)


if __name__ == "__main__":
    main()
