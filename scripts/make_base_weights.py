"""Train the weights that `wake` starts from.

    python scripts/make_base_weights.py AIS_2020_01_01.zip denmark-fishing.parquet smaaland-ferries.parquet

Each finished stage is kept in `--work`, so running it again resumes. The same files and seed give the same
weights on the same machine.
"""

import functools
from collections.abc import Callable
from pathlib import Path

from pretraining import mixture, path
from pretraining.holdout import LEFT_OUT, read_unseen
from pretraining.running import start, weights_parser

from wakecast.core.arrays import Arrays
from wakecast.forecasters.wake.weights import BASE_FILE, BASE_FORMAT, Weights
from wakecast.training.run import Run


def stage(work: Path, name: str, seed: int, cases: int, train: Callable[[Run], Arrays]) -> Arrays:
    """The weights of one stage, trained unless they are there already."""
    kept = work / f"{name}.safetensors"
    if not kept.exists():
        run = Run(seed, checkpoint=work / f"{name}.checkpoint", max_cases=cases, on_epoch=print)
        BASE_FORMAT.write(kept, {}, train(run))
    _, weights = BASE_FORMAT.read(kept)
    return weights


def main() -> None:
    arguments = start(weights_parser(__doc__, BASE_FILE, "build/base-weights"))
    reports = read_unseen(arguments.files)
    train_path = functools.partial(path.pretrain_path, reports)
    path_weights = stage(arguments.work, "path", arguments.seed, path.CASES, train_path)
    train_mixture = functools.partial(mixture.pretrain_mixture, reports, path_weights)
    mixture_weights = stage(arguments.work, "mixture", arguments.seed, mixture.CASES, train_mixture)
    header = {
        "files": [Path(file).name for file in arguments.files],
        "reports": len(reports),
        "left out": LEFT_OUT,
        "seed": arguments.seed,
    }
    BASE_FORMAT.write(arguments.out, header, Weights(path_weights, mixture_weights).arrays())


if __name__ == "__main__":
    main()
