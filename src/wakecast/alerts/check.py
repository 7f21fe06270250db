"""The traffic at some cut-offs, as the rules see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, Scene
from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.history import STOPPED
from wakecast.core.schema import COLUMNS, time_column
from wakecast.tracks.windows import Cases, cases_at

# No rule looks further back, so this is also the longest silence that is followed.
LOOKS_BACK_S = 1800.0


@dataclass(frozen=True)
class Check:
    """The traffic at one or more whole minutes. Most rules need only `reports`.

    Attributes:
        scene: The tracks, with a model that can forecast from them.
        cutoffs_s: The minutes, as sorted Unix times.
        is_due: Which ships to check at which cut-offs; by default all. The others are still neighbours.
    """

    scene: Scene
    cutoffs_s: Floats
    is_due: Callable[[Ints, Floats], Bools] | None = None

    @cached_property
    def reports(self) -> pl.DataFrame:
        """For each minute, the newest report of each ship that was heard in it.

        It has every column that `read` can give, null where the source has none, and the minute's `cutoff`.
        """
        reports = self.scene.tracks.reports[self.fresh.row]
        absent = {name: pl.lit(None, dtype) for name, dtype in COLUMNS.items() if name not in reports.columns}
        return reports.with_columns(**absent, cutoff=time_column(self.fresh.cutoff_s))

    @cached_property
    def present(self) -> Cases:
        """Every ship heard within `LOOKS_BACK_S` of a cut-off, whether it is due or not."""
        return cases_at(self.scene.tracks, self.cutoffs_s, LOOKS_BACK_S)

    @cached_property
    def fresh(self) -> Cases:
        """The ships that are due, and were heard in the minute before the cut-off."""
        return self.due(self.present[self.age_s(self.present) < CHECK_EVERY_S])

    @cached_property
    def heard_lately(self) -> Cases:
        """The ships that are due, and whose report is new enough to forecast from."""
        return self.due(self.present[self.age_s(self.present) <= MAX_AGE_S])

    @cached_property
    def at_rest(self) -> Cases:
        """The ships that lie still, and were heard lately."""
        stopped = self.scene.tracks.state[self.present.row] == STOPPED
        return self.present[stopped & (self.age_s(self.present) < MAX_AGE_S)]

    def age_s(self, cases: Cases) -> Floats:
        """How old each case's report is at its cut-off."""
        return cases.cutoff_s - self.scene.tracks.time_s[cases.row]

    def due(self, cases: Cases) -> Cases:
        """The cases that this check is to score."""
        if self.is_due is None:
            return cases
        return cases[np.flatnonzero(self.is_due(self.scene.tracks.mmsi[cases.row], cases.cutoff_s))]
