"""What a user would run in place of wakecast. Each gives the job to time, with its set-up already done."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import wakecast

Job = Callable[[], object]


def pandas_prepare(path: Path) -> Job:
    """Sort, drop repeats, split at gaps, and interpolate each track to the minute."""
    import pandas as pd

    def job() -> None:
        table = pd.read_csv(path, usecols=["mmsi", "time", "lat", "lon", "sog", "cog"], parse_dates=["time"])
        table = table.sort_values(["mmsi", "time"]).drop_duplicates(["mmsi", "time"])
        table["time"] = table["time"].dt.as_unit("s").astype("int64")
        opens = table["mmsi"].ne(table["mmsi"].shift()) | table["time"].diff().gt(900)
        parts = []
        for _, track in table.groupby(opens.cumsum()):
            minutes = np.arange(-(-track["time"].iloc[0] // 60) * 60, track["time"].iloc[-1] + 1, 60)
            parts.append(
                pd.DataFrame({name: np.interp(minutes, track["time"], track[name]) for name in track})
            )
        pd.concat(parts).to_parquet(path.with_name("pandas.parquet"))

    return job


def pyais_read(path: Path) -> Job:
    import pyais

    return lambda: [message.decode() for message in pyais.FileReaderStream(str(path))]


def nhits_predict(path: Path) -> Job:
    """NeuralForecast, on each ship's latitude and longitude. It is spared the cleaning and the gridding."""
    from neuralforecast import NeuralForecast
    from neuralforecast.models import NHITS

    ships = wakecast.read(path).group_by("mmsi").agg(pl.col("lat", "lon").last())
    series = ships.unpivot(["lat", "lon"], value_name="y").select("y").with_row_index("unique_id")
    steps = series.join(pl.DataFrame({"ds": range(30)}), how="cross").sort("unique_id", "ds").to_pandas()
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    model = NeuralForecast(
        [NHITS(30, 30, max_steps=1, start_padding_enabled=True, valid_batch_size=1024, **quiet)], freq=1
    )
    model.fit(pl.DataFrame({"unique_id": 0, "ds": range(90), "y": np.linspace(0, 1, 90)}).to_pandas())
    return lambda: model.predict(steps)
