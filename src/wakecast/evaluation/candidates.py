"""The models in a comparison, checked against each other before any is trained."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wakecast.core.clock import Duration
from wakecast.core.errors import SettingError, require_choice
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.pipeline.fitting import untrained
from wakecast.pipeline.model import Model, TrainingRecord
from wakecast.pipeline.one_call import ModelChoice, check_timing, name_or_model
from wakecast.tracks.cleaning import Cleaning


@dataclass(frozen=True)
class Candidates:
    """Each model under a label of its own, with dead reckoning among them."""

    entrants: dict[str, str | Model]  # a name is trained on each fold; a model is taken as it is
    timing: Timing
    cleaning: Cleaning
    settings: dict[str, dict[str, object]]  # of each name

    @classmethod
    def of(
        cls,
        choices: Sequence[ModelChoice],
        settings: Mapping[str, object],
        max_gap: Duration | None,
        **timing: Duration | None,
    ) -> Candidates:
        entrants = _label(choices)
        ready = [model for model in entrants.values() if isinstance(model, Model)]
        names = [name for name in entrants.values() if isinstance(name, str)]
        shared = (
            _timing_of(ready, timing)
            if ready
            else registry.default_timing(names[0], settings).changed(**timing)
        )
        cleaning = Cleaning.parse(max_gap) if max_gap else ready[0].cleaning if ready else Cleaning()
        return cls(entrants, shared, cleaning, _share_out(settings, names))

    @property
    def records(self) -> list[TrainingRecord]:
        return [model.record for model in self.entrants.values() if isinstance(model, Model) and model.record]

    def model(self, label: str) -> Model:
        """As it was given, or else new and untrained."""
        entrant = self.entrants[label]
        return (
            entrant
            if isinstance(entrant, Model)
            else untrained(entrant, self.timing, self.cleaning, **self.settings[entrant])
        )


def _label(choices: Sequence[ModelChoice]) -> dict[str, str | Model]:
    entrants: dict[str, str | Model] = {}
    names = [choice for choice in choices if registry.is_model(choice)]
    for choice in [*choices, registry.BASELINE]:
        if isinstance(chosen := name_or_model(choice), str):
            entrants.setdefault(chosen, chosen)
            continue
        label = choice.name if isinstance(choice, Model) else Path(choice).name
        while label in entrants or label in names or label == registry.BASELINE != chosen.name:
            label += "'"
        entrants[label] = chosen
    return entrants


def _timing_of(ready: Sequence[Model], asked: Mapping[str, Duration | None]) -> Timing:
    for model in ready:
        check_timing(model, **asked)
        if not np.array_equal(model.timing.leads_s, ready[0].timing.leads_s):
            raise SettingError("these models differ in horizon or step, so they cannot share their cases")
    return ready[0].timing


def _share_out(settings: Mapping[str, object], names: Sequence[str]) -> dict[str, dict[str, object]]:
    """Each setting goes to the models that have it."""
    shares, known = {}, set()
    for name in names:
        own = {field.name for field in dataclasses.fields(registry.kind_of(name).Settings)}
        shares[name] = {setting: value for setting, value in settings.items() if setting in own}
        registry.settings_of(name, shares[name])
        known |= own
    for setting in settings:
        require_choice("setting", setting, sorted(known))
    return shares
