"""A model at another horizon or step than it was trained with."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.interpolation import weights
from wakecast.core.timing import LIMITS, Timing
from wakecast.forecasters import registry
from wakecast.forecasters.retimed import ReadOff, retimed
from wakecast.memory.waits import with_long_waits

if TYPE_CHECKING:
    from wakecast.pipeline.model import Model

LONGEST_HORIZON_S = 3 * 3600.0  # past this, `wake` forecasts by whole voyages

_LONG_STEP_S = 600.0


def asked_timing(model: Model, horizon: Duration | None, step: Duration | None) -> Timing:
    """The user's horizon and step, or else the model's."""
    own = model.timing
    horizon_s = own.horizon_s if horizon is None else duration_s(horizon, "horizon")
    step_s = own.step_s if step is None else duration_s(step, "step")
    if step is None and horizon_s > max(own.horizon_s, LONGEST_HORIZON_S) and horizon_s % _LONG_STEP_S == 0:
        step_s = max(step_s, _LONG_STEP_S)
    return _with_leads(own, horizon_s, step_s)


def retimed_model(model: Model, asked: Timing) -> Model:
    """A model to forecast with, but not to save. Past its own horizon, its last calibration holds."""
    own = model.timing
    if np.array_equal(asked.leads_s, own.leads_s):
        return model
    timing = _with_leads(own, asked.horizon_s, asked.step_s)
    check_reach(model, timing.horizon_s)
    memory = model.memory
    is_long = is_long_range(model.name, timing.horizon_s)
    if memory and timing.horizon_s > own.horizon_s and not is_long:
        memory = with_long_waits(memory)
    by_lead = weights(own.leads_s, timing.leads_s, "linear")
    return replace(
        model,
        forecaster=ReadOff(model.forecaster, timing) if is_long else retimed(model.forecaster, timing),
        memory=memory,
        stretch=None if model.stretch is None else by_lead @ model.stretch,
    )


def reaching(model: Model, lead: Duration | None, option: str) -> Model:
    """The model, with its horizon lengthened if the user's `option` looks further ahead."""
    timing = model.timing
    lead_s = 0.0 if lead is None else duration_s(lead, option)
    if lead_s <= timing.horizon_s:
        return model
    if lead_s > LONGEST_HORIZON_S:
        longest_s = max(timing.horizon_s, LONGEST_HORIZON_S)
        raise SettingError(f"{option} can be at most {spell_duration(longest_s)} ahead")
    steps = math.ceil(lead_s / timing.step_s)
    return retimed_model(model, replace(timing, horizon_s=steps * timing.step_s))


def is_long_range(name: str, horizon_s: float) -> bool:
    return name == registry.DEFAULT and horizon_s > LONGEST_HORIZON_S


def check_reach(model: Model, horizon_s: float) -> None:
    longest_s = max(model.timing.horizon_s, LONGEST_HORIZON_S)
    if horizon_s > longest_s and not is_long_range(model.name, horizon_s):
        raise SettingError(
            f"this model forecasts at most {spell_duration(longest_s)} ahead. "
            f"For {spell_duration(horizon_s)}, use wake, or train one with that horizon"
        )


def _with_leads(own: Timing, horizon_s: float, step_s: float) -> Timing:
    """A history may be too long to count in the new step. A forecaster that is read off still gets it all."""
    _, most_steps = LIMITS["history"]
    return Timing(horizon_s, step_s, min(own.history_s, most_steps * step_s))
