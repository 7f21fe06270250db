"""How far a model looks back and ahead, and in what steps."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.interpolation import weights

# The longest of each span, in seconds and in steps.
LIMITS = {"horizon": (24 * 3600, 1440), "history": (48 * 3600, 2880)}
MAX_NODES = 12


@dataclass(frozen=True)
class Timing:
    """How far a model looks back and ahead, and in what steps.

    Attributes:
        horizon_s: How far ahead it forecasts: a whole number of steps, up to 24 hours and 1,440 steps.
        step_s: The time between the points of a forecast or a history. It is at least one second.
        history_s: How far back it looks: up to 48 hours and 2,880 steps.

    Raises:
        SettingError: A duration is outside these limits.

    Example:
        >>> timing = wakecast.Timing().changed(horizon="10m", step="2m")
        >>> timing.leads_s
        array([120., 240., 360., 480., 600.])
    """

    horizon_s: float = 1800.0
    step_s: float = 60.0
    history_s: float = 1800.0

    def changed(
        self,
        *,
        horizon: Duration | None = None,
        step: Duration | None = None,
        history: Duration | None = None,
    ) -> Timing:
        """Make a copy with other durations. Those that are None stay as they are.

        Args:
            horizon: How far ahead to forecast, such as `"30m"`.
            step: The time between points.
            history: How far back to look.

        Returns:
            The new timing.

        Raises:
            SettingError: A duration cannot be read, or is outside the limits.
        """
        return Timing(
            horizon_s=self.horizon_s if horizon is None else duration_s(horizon, "horizon"),
            step_s=self.step_s if step is None else duration_s(step, "step"),
            history_s=self.history_s if history is None else duration_s(history, "history"),
        )

    def __post_init__(self) -> None:
        if not self.step_s >= 1:
            raise SettingError("step must be at least 1s")
        step = spell_duration(self.step_s)
        for name, span_s in (("horizon", self.horizon_s), ("history", self.history_s)):
            most_s, most_steps = LIMITS[name]
            if not 0 < span_s <= min(most_s, most_steps * self.step_s):
                limit = f"{spell_duration(most_s)} and {most_steps} steps of {step}"
                raise SettingError(f"{name} {spell_duration(span_s)} is past the limit of {limit}")
        if not math.isclose(self.horizon_s, round(self.horizon_s / self.step_s) * self.step_s):
            horizon = spell_duration(self.horizon_s)
            raise SettingError(f"horizon {horizon} is not a whole number of steps of {step}: change either")

    @cached_property
    def leads_s(self) -> Floats:
        """The times of the forecast steps, after the last report."""
        return self.step_s * np.arange(1.0, round(self.horizon_s / self.step_s) + 1)

    @cached_property
    def lags_s(self) -> Floats:
        """The times of the history steps, before the last report: 0 first, oldest last."""
        return self.step_s * np.arange(math.ceil(self.history_s / self.step_s) + 1.0)

    @cached_property
    def node_steps(self) -> list[int]:
        """A few steps, closer together at first, that are enough to describe a path of any length."""
        return spread_out(len(self.leads_s), MAX_NODES)

    @property
    def nodes_s(self) -> Floats:
        """The times of those steps, which are the nodes of a spline."""
        return self.leads_s[self.node_steps]

    @property
    def node_weights(self) -> Floats:
        """The weight in a loss of each node's error in m/s.

        It turns the error into metres over the root of the lead time, so that early steps count too.
        """
        weight = np.sqrt(self.nodes_s) * np.diff(self.nodes_s, prepend=0)
        return weight / weight.sum()

    @cached_property
    def between_nodes(self) -> Floats:
        """The matrix [step, node] that joins values at the nodes by straight lines."""
        return weights(self.nodes_s, self.leads_s, "linear")

    @cached_property
    def through_nodes(self) -> Floats:
        """`through_nodes_at` for the forecast steps."""
        return self.through_nodes_at(self.leads_s)

    def through_nodes_at(self, leads_s: Floats) -> Floats:
        """The matrix [lead, node] that draws a smooth path from zero through values at the nodes."""
        return weights(np.r_[0.0, self.nodes_s], leads_s, "cubic")[:, 1:]


def spread_out(count: int, most: int) -> list[int]:
    """Up to `most` of `count` indexes, from the first to the last, with gaps that grow steadily."""
    most = min(most, count)
    skipped = count - most
    last_rank = max(most - 1, 1)
    return [rank + round(skipped * (rank / last_rank) ** 2) for rank in range(most)]
