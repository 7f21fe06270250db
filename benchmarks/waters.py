"""One file of traffic, split in time, with the models trained on its first part."""

import functools
import time
from pathlib import Path

import polars as pl
from results import KEPT, kept

import wakecast
from wakecast.evaluation.water import UsedWater

TRAINING_SHARE = 0.8


class Waters:
    def __init__(self, path: Path) -> None:
        self.path = path

    @functools.cached_property
    def reports(self) -> pl.DataFrame:
        return wakecast.read(self.path)

    @functools.cached_property
    def training(self) -> pl.DataFrame:
        end = pl.col("time").quantile(TRAINING_SHARE, "linear")
        return self.reports.filter(pl.col("time") < end)

    @functools.cached_property
    def later(self) -> pl.DataFrame:
        return self.reports.filter(pl.col("time") > self.training["time"].max())

    @functools.cached_property
    def used(self) -> UsedWater:
        return UsedWater(wakecast.clean(self.reports))

    def trained(self, name: str = "wake", **options: object) -> tuple[wakecast.Model, float]:
        """The model, and the seconds that it took to train."""
        settings = [f"{key}={value}" for key, value in options.items()]
        label = "-".join([self.path.stem, name, *settings])
        model_path = KEPT / f"{label}.wake"

        def train() -> float:
            started_s = time.perf_counter()
            wakecast.train(self.training, name, progress=False, **options).save(model_path)
            return time.perf_counter() - started_s

        took_s = kept(f"{label}-training", train)
        return wakecast.load(model_path), took_s
