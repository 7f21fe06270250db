"""A model's name with what ran under it. A paper's name alone would not tell its frame or size."""

import polars as pl

from wakecast.forecasters.architecture import CUSTOM, DEFAULT, PAPER, SMALL

_FRAMES = {"ship": "ship frame", "paper": "paper's frame"}
_SIZES = {SMALL: "small", PAPER: "paper's size", DEFAULT: "default size", CUSTOM: "custom size"}


def model_labels(models: pl.DataFrame) -> dict[str, str]:
    """For each name in `Evaluation.models`, text such as "dqe-stien (ship frame, small)"."""
    return {
        name: f"{name} ({_FRAMES.get(frame, frame)}, {_SIZES.get(size, size)})" if size else name
        for name, frame, size in models.select("model", "frame", "size").rows()
    }
