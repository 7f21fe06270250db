"""What a user would run in place of wakecast. Each gives the job to time, with its set-up already done."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import wakecast

Job = Callable[[], object]

# The same as wakecast's defaults.
MAX_GAP_S = 900
STEP_S = 60
HISTORY_STEPS = 30
HORIZON_STEPS = 30


def pandas_prepare(path: Path) -> Job:
    """Sort, drop repeats, split at gaps, and interpolate each track to the minute."""
    import pandas as pd

    def resampled(track: pd.DataFrame) -> pd.DataFrame:
        time_s = track["time"]
        first_s = math.ceil(time_s.iloc[0] / STEP_S) * STEP_S
        grid_s = np.arange(first_s, time_s.iloc[-1] + 1, STEP_S)
        return pd.DataFrame({name: np.interp(grid_s, time_s, track[name]) for name in track})

    def job() -> None:
        table = pd.read_csv(path, usecols=["mmsi", "time", "lat", "lon", "sog", "cog"], parse_dates=["time"])
        table = table.sort_values(["mmsi", "time"]).drop_duplicates(["mmsi", "time"])
        table["time"] = table["time"].dt.as_unit("s").astype("int64")
        starts_track = table["mmsi"].ne(table["mmsi"].shift()) | table["time"].diff().gt(MAX_GAP_S)
        tracks = [resampled(track) for _, track in table.groupby(starts_track.cumsum())]
        pd.concat(tracks).to_parquet(path.with_name("pandas.parquet"))

    return job


def pyais_read(path: Path) -> Job:
    import pyais

    return lambda: [message.decode() for message in pyais.FileReaderStream(str(path))]


def nhits_predict(path: Path) -> Job:
    """NeuralForecast, on each ship's latitude and longitude. It gets them clean and on a grid."""
    from neuralforecast import NeuralForecast
    from neuralforecast.models import NHITS

    network = NHITS(
        h=HORIZON_STEPS,
        input_size=HISTORY_STEPS,
        max_steps=1,
        start_padding_enabled=True,
        valid_batch_size=1024,
        enable_progress_bar=False,
        enable_model_summary=False,
        logger=False,
    )
    model = NeuralForecast([network], freq=1)
    # Only prediction is timed, so any series will do for training.
    training_steps = HISTORY_STEPS + 2 * HORIZON_STEPS
    ramp = pl.DataFrame({"unique_id": 0, "ds": range(training_steps), "y": np.linspace(0, 1, training_steps)})
    model.fit(ramp.to_pandas())

    ships = wakecast.read(path).group_by("mmsi").agg(pl.col("lat", "lon").last())
    series = ships.unpivot(["lat", "lon"], value_name="y").select("y").with_row_index("unique_id")
    steps = pl.DataFrame({"ds": range(HISTORY_STEPS)})
    histories = series.join(steps, how="cross").sort("unique_id", "ds").to_pandas()
    return lambda: model.predict(histories)
