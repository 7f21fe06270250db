"""The settings of a model that are searched, and their ranges."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from wakecast.core.clock import spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.timing import LIMITS, Timing
from wakecast.forecasters import registry
from wakecast.pipeline.fitting import untrained
from wakecast.pipeline.model import Model
from wakecast.tracks.cleaning import Cleaning

_HISTORY_STEPS = (10, 20, 30, 60)


@dataclass(frozen=True)
class SearchSpace:
    model_name: str
    timing: Timing
    fixed: Mapping[str, object]  # the settings that the user gave
    distributions: dict[str, BaseDistribution]
    defaults: dict[str, Any]

    @classmethod
    def of(cls, name: str, timing: Timing, fixed: Mapping[str, object], search_history: bool) -> SearchSpace:
        settings = registry.settings_of(name, fixed)
        distributions: dict[str, BaseDistribution] = {}
        defaults = {}
        for field in dataclasses.fields(settings):
            limits = field.metadata.get("tune")
            if limits and field.name not in fixed:
                defaults[field.name] = getattr(settings, field.name)
                distributions[field.name] = _range_around(defaults[field.name], *limits)
        if search_history and name not in (registry.BASELINE, registry.DEFAULT):
            own_history_s = math.ceil(timing.history_s / timing.step_s) * timing.step_s
            distributions["history"] = _histories_around(own_history_s, timing.step_s)
            defaults["history"] = spell_duration(own_history_s)
        if not distributions:
            raise SettingError(f"{name} has no setting left to tune")
        return cls(
            model_name=name, timing=timing, fixed=fixed, distributions=distributions, defaults=defaults
        )

    def model_at(self, point: Mapping[str, Any], cleaning: Cleaning) -> Model:
        """An untrained model with the settings of one trial."""
        settings = dict(point)
        timing = self.timing.changed(history=settings.pop("history", None))
        return untrained(self.model_name, timing, cleaning, **self.fixed, **settings)


def _histories_around(default_s: float, step_s: float) -> CategoricalDistribution:
    """With long steps, the longer histories would pass the limit."""
    longest_s, _ = LIMITS["history"]
    others_s = [steps * step_s for steps in _HISTORY_STEPS if steps * step_s <= longest_s]
    return CategoricalDistribution(
        [spell_duration(history_s) for history_s in sorted({default_s, *others_s})]
    )


def _range_around(default: float, low: float, high: float) -> BaseDistribution:
    """The range, widened to hold the default. It is searched on a log scale if it is above zero."""
    low = min(low, default)
    high = max(high, default)
    if isinstance(default, int):
        return IntDistribution(int(low), int(high), log=low > 0)
    return FloatDistribution(low, high, log=low > 0)
