"""Asks every model about arrivals, fold by fold, and sets the answers beside what happened."""

from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.clock import say_duration
from wakecast.core.errors import TooLittleDataError
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import numbers
from wakecast.evaluation.arrival_cases import (
    GROUPS_OF_SHIPS,
    MAX_AGE_S,
    ArrivalTask,
    draw_arrival_cases,
    real_visits,
)
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.folds import FoldTracks, outside_training
from wakecast.forecasters.registry import BASELINE
from wakecast.pipeline.arrivals import arrival_table
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

# The columns of `arrivals` that tell which report an answer starts from.
_REPORT = ("mmsi", "issued", "lat", "lon")
_SAID_TIMES = {"time": "said_s", "earliest": "earliest_s", "latest": "latest_s", "leaves": "leaves_s"}


class Asked(NamedTuple):
    """The cases of one fold, a row about each, and their real visits. Every model gets the same."""

    cases: Cases
    ships: pl.DataFrame
    visits: pl.DataFrame


class ArrivalScoreboard:
    """For each model, a row for every ship and place with an answer or a real visit."""

    def __init__(self, task: ArrivalTask, candidates: Candidates, seed: int) -> None:
        self.task = task
        # Dead reckoning has no arrivals of its own: distance over speed stands for it.
        self.models = [label for label in candidates.by_label if label != BASELINE] or [BASELINE]
        self._candidates = candidates
        self._seed = seed
        self._asked: list[pl.Series] = []
        self._outcomes: list[pl.DataFrame] = []

    def draw(self, fold: FoldTracks) -> Asked | None:
        """None if the fold has no case. If it is too late for any, this raises before a model is trained."""
        tracks = fold.scored
        is_too_late = tracks.time_s[fold.allowed] + self.task.within_s > tracks.period.end_s
        if is_too_late.all():
            self._require_cases()
        allowed = fold.allowed & outside_training(tracks, self._candidates, self.task.within_s + MAX_AGE_S)
        cases = draw_arrival_cases(tracks, allowed, self.task, self._seed)
        if not len(cases):
            return None
        ships = _ships(tracks, cases)
        self._asked.append(ships["ships"])
        return Asked(cases, ships, real_visits(tracks, cases, self.task))

    def add(self, label: str, predictor: Predictor, asked: Asked) -> None:
        """Ask one of `models`."""
        outcomes = (
            self._answers(predictor, asked.cases, asked.ships)
            .join(asked.visits, on=["case", "place"], how="full", coalesce=True)
            .filter(~pl.col("turned_up").fill_null(False))
            .join(asked.ships.drop(_REPORT), on="case")
            .with_columns(
                pl.col("inside").fill_null(False), model=pl.lit(label), straight_s=self._straight_s()
            )
        )
        self._outcomes.append(outcomes.sort("case", "place"))

    def outcomes(self) -> tuple[pl.DataFrame, pl.Series]:
        """The rows of all folds, and the group of each ship that was asked about."""
        self._require_cases()
        return pl.concat(self._outcomes), pl.concat(self._asked)

    def _require_cases(self) -> None:
        if not self._asked:
            within = say_duration(self.task.within_s)
            raise TooLittleDataError(
                f"no arrivals to score: the scored reports do not go on for {within} after any cut-off; "
                "give more reports or a shorter within"
            )

    def _answers(self, predictor: Predictor, cases: Cases, ships: pl.DataFrame) -> pl.DataFrame:
        """What users are told, with times that count from the cut-off."""
        names = [place.name for place in self.task.places]
        table = arrival_table(predictor, cases, self.task.places, self.task.within_s)
        return table.join(ships, on=_REPORT).select(
            "case",
            pl.col("place").cast(pl.Enum(names)).to_physical().cast(pl.Int64),
            "probability",
            *(
                (pl.col(time).dt.epoch("s") - pl.col("cutoff_s")).alias(name)
                for time, name in _SAID_TIMES.items()
            ),
        )

    def _straight_s(self) -> pl.Expr:
        """Distance over speed. A ship that is not under way has no speed to go by, and gets the middle."""
        within_s = self.task.within_s
        straight_s = pl.col("straight_m") / pl.col("speed_m_s") - pl.col("age_s")
        is_under_way = pl.col("ships") == GROUPS_OF_SHIPS[0]
        return pl.when(is_under_way).then(straight_s.clip(0, within_s)).otherwise(within_s / 2)


def _ships(tracks: Tracks, cases: Cases) -> pl.DataFrame:
    """A row for each case."""
    last = tracks.reports[cases.row]
    group = np.where(tracks.state[cases.row] == UNDER_WAY, *GROUPS_OF_SHIPS)
    return last.select("mmsi", "lat", "lon", issued="time").with_columns(
        case=np.arange(len(cases)),
        ships=pl.Series(group, dtype=pl.Enum(GROUPS_OF_SHIPS)),
        cutoff_s=cases.cutoff_s,
        age_s=cases.cutoff_s - tracks.time_s[cases.row],
        speed_m_s=numbers(last, "sog") * KNOT_M_S,
    )
