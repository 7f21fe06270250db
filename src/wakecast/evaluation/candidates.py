"""The models in a comparison, checked against each other before any is trained."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import SettingError, require_choice
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.pipeline.fitting import untrained
from wakecast.pipeline.model import Model
from wakecast.pipeline.one_call import ModelChoice, name_or_model
from wakecast.pipeline.retiming import asked_timing, check_reach, retimed_model
from wakecast.pipeline.summary import TrainingRecord
from wakecast.tracks.cleaning import Cleaning


@dataclass(frozen=True)
class Candidates:
    """Each model under a label of its own, with dead reckoning among them."""

    by_label: dict[str, str | Model]  # a name is trained on each fold; a model is taken as it is
    timing: Timing
    cleaning: Cleaning
    settings: dict[str, dict[str, object]]  # for each model that was given by name

    @classmethod
    def of(
        cls,
        choices: Sequence[ModelChoice],
        settings: Mapping[str, object],
        max_gap: Duration | None,
        **timing: Duration | None,
    ) -> Candidates:
        by_label = _label(choices)
        trained = [model for model in by_label.values() if isinstance(model, Model)]
        names = [name for name in by_label.values() if isinstance(name, str)]
        if trained:
            shared_timing = _shared_timing(trained, timing)
        else:
            shared_timing = registry.default_timing(names[0], settings).changed(**timing)
        cleaning = trained[0].cleaning if trained and not max_gap else Cleaning.parse(max_gap)
        return cls(by_label, shared_timing, cleaning, _settings_by_model(settings, names))

    @property
    def records(self) -> list[TrainingRecord]:
        """Those of the models that are trained already."""
        return [model.record for model in self.by_label.values() if isinstance(model, Model) and model.record]

    @property
    def learners(self) -> list[str]:
        """The models that learn here, and so depend on the seed."""
        return [name for name in self.settings if registry.kind_of(name).learns]

    def model(self, label: str) -> Model:
        """As it was given but at the shared timing, or else new and untrained."""
        choice = self.by_label[label]
        if isinstance(choice, Model):
            return retimed_model(choice, self.timing)
        return untrained(choice, self.timing, self.cleaning, **self.settings[choice])


def _label(choices: Sequence[ModelChoice]) -> dict[str, str | Model]:
    """A name is its own label. A trained model has its name or its file's, with primes if that is taken."""
    by_label: dict[str, str | Model] = {}
    names = [choice for choice in choices if registry.is_model(choice)]
    for choice in [*choices, registry.BASELINE]:
        chosen = name_or_model(choice)
        if isinstance(chosen, str):
            by_label.setdefault(chosen, chosen)
            continue
        taken = {*by_label, *names}
        if chosen.name != registry.BASELINE:
            taken.add(registry.BASELINE)
        label = choice.name if isinstance(choice, Model) else Path(choice).name
        while label in taken:
            label += "'"
        by_label[label] = chosen
    return by_label


def _shared_timing(trained: Sequence[Model], asked: Mapping[str, Duration | None]) -> Timing:
    """The first model's, but for what was asked. The history is the only part that a model cannot change."""
    timing = asked_timing(trained[0], asked.get("horizon"), asked.get("step"))
    history = asked.get("history")
    for model in trained:
        check_reach(model, timing.horizon_s)
        if history is not None and duration_s(history, "history") != model.timing.history_s:
            own = spell_duration(model.timing.history_s)
            raise SettingError(f"the model was trained with a history of {own}, and cannot use {history}")
    return timing


def _settings_by_model(settings: Mapping[str, object], names: Sequence[str]) -> dict[str, dict[str, object]]:
    """Each setting goes to the models that have it. A wrong value or an unknown setting is refused."""
    by_model = {}
    known = set()
    for name in names:
        kind = registry.kind_of(name)
        own = {field.name for field in dataclasses.fields(kind.Settings)} | kind.presets.keys()
        by_model[name] = {setting: value for setting, value in settings.items() if setting in own}
        registry.settings_of(name, by_model[name])
        known |= own
    for setting in settings:
        require_choice("setting", setting, sorted(known))
    return by_model
