"""What an evaluation found."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from wakecast.core.display import Drawable
from wakecast.core.errors import require_choice
from wakecast.core.history import STATES, STOPPED, UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.evaluation.details import seed_table
from wakecast.evaluation.distribution_scores import LEAVING_COLUMNS
from wakecast.io.exports import to_pandas
from wakecast.pipeline.prediction import Prediction

# A forecast point is off the water when no ship has come this near to it.
OFF_WATER_M = 200.0


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Drawable):
    """The scores from `evaluate` or `compare`. `wakecast.write` saves them as tables or a page.

    Attributes:
        scores: One row per model and group of cases, with the columns `model, by, group, cases, voyages,
            error_m, error_low_m, error_high_m, gain, gain_low, gain_high, coverage, area_km2, off_water,
            best_of_n_m`. `error_m` is the mean over all steps (the ADE), or at one lead time (at the last,
            the FDE). `gain` is dead reckoning's error over the model's. The intervals are 95%.
            The rows by `state` also score the whole distribution, on `sampled_cases` random cases. Ships
            under way have `energy_m, region_km2, region_coverage`, at the horizon. Stopped ships have
            `leave_share, leave_precision, leave_skill`.
            The field's metrics follow: `ade_m, fde_m, rmse_m, min_ade_m, min_fde_m, crps_m`. By lead, they
            score a forecast that ends at that lead. With several `seeds`, each figure is their mean, and
            `ade_sd_m` and so on are their standard deviations. Last come `frame, size, parameters`.
        timing: The horizon, step and history of the comparison.
        method: A sentence that says what was trained on and what was scored.
        training_s: The seconds that training took, per seed, for each model that was trained here.
        dropped: How many reports cleaning left out, by reason.
        sample: Up to 40 cases drawn at random, forecast by the model with the lowest mean error.
        models: What ran under each `model`'s name. A network has its `frame`, `size`, number of
            `parameters` and `dimensions`.
        cases: One row per `model`, `seed` and `case`, with `mmsi, issued, lat, lon, state, ship_type,
            motion, voyage, fold`, the field's metrics, and `coverage`.
        losses: `Model.losses` for each `model`, `seed` and `fold`.
        best_of: The number of samples behind `min_ade_m` and `min_fde_m`.
        arrivals: None without `places`. One row per `model`, group of `ships` and `group`, where `by` is
            `"all"`, `"lead"` or `"place"`. It has `cases, arrivals, answered, error_min, median_min,
            straight_error_min, straight_median_min, gain, coverage, window_min, precision, miscalibration`,
            and for areas `leavings, leaves_answered, leaves_error_min, leaves_median_min, leaves_happened`.
        reliability: None without `places`. For each `model`, group of `ships` and range of probability from
            `low` to `high`: the number of `forecasts`, the mean that they `said`, and what share `happened`.
        within_s: How long after a cut-off an arrival counted. None without `places`.

    Example:
        >>> evaluation = wakecast.evaluate(wakecast.sample_reports(), "kalman", end="2020-12-03")
        >>> evaluation.summary
        >>> evaluation.by("motion")
    """

    scores: pl.DataFrame
    timing: Timing
    method: str
    training_s: dict[str, float]
    dropped: dict[str, int]
    sample: Prediction
    models: pl.DataFrame
    cases: pl.DataFrame
    losses: pl.DataFrame
    best_of: int
    arrivals: pl.DataFrame | None = None
    reliability: pl.DataFrame | None = None
    within_s: float | None = None

    def __repr__(self) -> str:
        labels = ["frame", "size"] if self.models["size"].count() else []
        headline = self.summary.select("model", *labels, "cases", "error_m", "gain", "coverage", "area_km2")
        return f"{self.method}\n{headline}"

    @property
    def summary(self) -> pl.DataFrame:
        """One row per model, for ships under way. Only the `leave_` columns are for stopped ships."""
        by_state = self.by("state")
        under_way = by_state.filter(group=STATES[UNDER_WAY]).drop("group", *LEAVING_COLUMNS)
        stopped = by_state.filter(group=STATES[STOPPED]).select("model", *LEAVING_COLUMNS)
        return under_way.join(stopped, on="model", how="left", maintain_order="left").select(
            by_state.drop("group").columns
        )

    @property
    def by_seed(self) -> pl.DataFrame:
        """One row per model and seed, with the field's metrics for ships under way."""
        return seed_table(self.cases)

    def to_pandas(self) -> Any:
        """Convert `scores` to pandas.

        Returns:
            A pandas dataframe.

        Raises:
            SettingError: pandas or PyArrow is not installed.
        """
        return to_pandas(self.scores)

    def by(self, what: str) -> pl.DataFrame:
        """Break the scores down by one property of the cases.

        Args:
            what: `"lead"`, `"ship type"`, `"motion"` or `"state"`. Only `"state"` includes ships that are
                not under way.

        Returns:
            One row per model and group, with the columns of `scores`.

        Raises:
            SettingError: `what` is none of these.
        """
        require_choice("grouping", what, self.scores["by"].unique(maintain_order=True).to_list())
        return self.scores.filter(by=what).drop("by")
