"""How much work a study gets, and the job that this makes of each arm."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.reproduction.declarations import Arm, Experiment, Study
from wakecast.reproduction.subjects import Job
from wakecast.training.run import Run

_FULL_TEST_CASES = 5000

# The rest is for a scaled-down run. Its batches are spread over epochs, after each of which it validates.
_EPOCHS = 10
_MAIN_SEEDS = 3
_OTHER_SEEDS = 2
_MIN_TRAINING_CASES = 5000
_TRAINING_CASES_PER_BATCH = 25
_TEST_CASES = 1000
_WAKE_EPOCHS = 4
_SHIP_FRAME_BATCH_SIZE = 64


@dataclass(frozen=True, kw_only=True)
class Budget:
    study: Study
    batches: int | None  # per network; None is the paper's own budget
    seeds: int
    device: str

    @classmethod
    def of(cls, study: Study, *, full: bool, batches: int | None, seeds: int | None, device: str) -> Budget:
        """From the user's options, with the study's defaults for those not given."""
        if full:
            return cls(study=study, batches=None, seeds=seeds or study.full_seeds, device=device)
        return cls(study=study, batches=batches or study.batches, seeds=seeds or _MAIN_SEEDS, device=device)

    @property
    def timing(self) -> Timing:
        return registry.default_timing(self.study.model, {"frame": "paper"})

    @property
    def training_cases(self) -> int:
        """A scaled-down run has no use for more windows than it can pass over a few times."""
        if self.batches is None:
            return Run.max_cases
        return min(max(_TRAINING_CASES_PER_BATCH * self.batches, _MIN_TRAINING_CASES), Run.max_cases)

    @property
    def test_cases(self) -> int:
        return _FULL_TEST_CASES if self.batches is None else _TEST_CASES

    def jobs(self, arm: Arm, experiment: Experiment) -> list[Job]:
        """One for each seed. A model with no random training needs only one."""
        kind = registry.kind_of(arm.name)
        if not (kind.needs_training or kind.pretrained):
            seeds = 1
        elif experiment.headline or self.batches is None:
            seeds = self.seeds
        else:
            seeds = min(self.seeds, _OTHER_SEEDS)
        return [self.job(arm, seed) for seed in range(seeds)]

    def job(self, arm: Arm, seed: int) -> Job:
        return Job(
            model=arm.name,
            timing=self.timing.changed(**arm.timing),
            settings=self._settings(arm),
            run=self._run(arm, seed),
            interpolation=self.study.interpolation if arm.interpolated else None,
        )

    def scaled_down(self) -> list[str]:
        """For the report: each way in which this is less than the paper's budget."""
        if self.batches is None:
            return []
        paper = self._paper_settings()
        epoch = f"{paper['epoch_batches']} batches" if paper["epoch_batches"] else "all windows"
        lines = [
            f"networks train for {self.batches:,} batches, not {paper['max_epochs']} epochs of {epoch}",
            *(f"{name} is {value}, not {paper[name]}" for name, value in self.study.smaller.items()),
            f"at most {self.training_cases:,} windows train and {self.test_cases:,} test",
            f"wake trains for {_WAKE_EPOCHS} epochs",
        ]
        if len(self.study.experiments) > 1 and self.seeds > _OTHER_SEEDS:
            lines.append(f"experiments after the first have {_OTHER_SEEDS} seeds")
        return lines

    def _run(self, arm: Arm, seed: int) -> Run:
        run = Run(seed=seed, device=self.device, progress=False, validation_share=self.study.validation_share)
        if self.batches is None:
            return run
        # A paper's network has its number of epochs in its settings.
        epochs = None if _is_paper_network(arm) else _WAKE_EPOCHS
        return dataclasses.replace(run, max_cases=self.training_cases, epochs=epochs)

    def _settings(self, arm: Arm) -> dict[str, Any]:
        """Every network trains equally long. Those in the paper's frame also share the paper's settings."""
        if not _is_paper_network(arm):
            return dict(arm.settings)
        if arm.settings.get("frame") == "ship":
            batch_size = {} if self.batches is None else {"batch_size": _SHIP_FRAME_BATCH_SIZE}
            return {**self._training_length(), **batch_size, **arm.settings}

        settings = {
            **self._shared_settings(),
            **self._smaller(arm),
            **self._training_length(),
            **arm.settings,
        }
        in_force = registry.settings_of(arm.name, settings)
        for name, factor in arm.times.items():
            value = getattr(in_force, name)
            settings[name] = max(round(value * factor), 1) if isinstance(value, int) else value * factor
        return settings

    def _paper_settings(self) -> dict[str, Any]:
        return dataclasses.asdict(registry.settings_of(self.study.model, {"frame": "paper"}))

    def _shared_settings(self) -> dict[str, Any]:
        paper = self._paper_settings()
        shared = {field.name: paper[field.name] for field in dataclasses.fields(SequenceSettings)}
        # Cleaning is part of one model, not of the set-up.
        del shared["cleaning"]
        return shared

    def _smaller(self, arm: Arm) -> dict[str, object]:
        if self.batches is None:
            return {}
        names = {field.name for field in dataclasses.fields(registry.kind_of(arm.name).Settings)}
        return {name: value for name, value in self.study.smaller.items() if name in names}

    def _training_length(self) -> dict[str, int]:
        if self.batches is None:
            return {}
        return {"max_epochs": min(_EPOCHS, self.batches), "epoch_batches": math.ceil(self.batches / _EPOCHS)}


def _is_paper_network(arm: Arm) -> bool:
    return issubclass(registry.kind_of(arm.name), SequenceForecaster)
