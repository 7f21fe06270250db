"""How much work a study gets, and the jobs that this makes of each arm."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.reproduction.declarations import PAPER_FRAME, SHIP_FRAME, Arm, Experiment, Study
from wakecast.reproduction.subjects import Job
from wakecast.training.recipe import PLATEAU
from wakecast.training.run import Run

# Every network tries each rate for some batches, and goes on from the one that validates best.
# In the ship frame 0.02 wins so short a trial too, but recurrent networks then stall at a much higher loss.
RATES = {PAPER_FRAME: (0.002, 0.006, 0.02), SHIP_FRAME: (0.002, 0.006)}
TRIAL_BATCHES = 120
# A network validates after this many batches.
EPOCH_BATCHES = 40

_FULL_BATCHES = 40_000
_QUICK_SHIP_FRAME_BATCHES = 2400
_HEADLINE_SEEDS = 5
_OTHER_SEEDS = 3
_FULL_TEST_CASES = 2000
_TEST_CASES = 1000
_WAKE_EPOCHS = 4

# The same for every network, in place of the papers' own ways to train.
_TO_CONVERGE = {
    "schedule": PLATEAU,
    "optimiser": "muon",
    "standardise": True,
    "max_gradient_norm": 1,
    "max_gradient_value": 0,
    "patience_batches": 0,
}


@dataclass(frozen=True, kw_only=True)
class Budget:
    study: Study
    full: bool  # the paper's sizes
    quick: bool  # the default budget
    batches: int  # the most for one network; it stops sooner if it converges
    seeds: int
    main_only: bool
    device: str

    @classmethod
    def of(
        cls,
        study: Study,
        *,
        full: bool = False,
        batches: int | None = None,
        seeds: int | None = None,
        main_only: bool = False,
        device: str = "auto",
    ) -> Budget:
        """From the user's options, with the study's defaults for those not given."""
        is_quick = not full and batches is None
        return cls(
            study=study,
            full=full,
            quick=is_quick,
            batches=batches or (_FULL_BATCHES if full else study.batches),
            seeds=seeds or (_OTHER_SEEDS if is_quick else _HEADLINE_SEEDS),
            main_only=main_only or is_quick,
            device=device,
        )

    @property
    def timing(self) -> Timing:
        return registry.default_timing(self.study.model, {"frame": PAPER_FRAME})

    @property
    def test_cases(self) -> int:
        return _FULL_TEST_CASES if self.full else _TEST_CASES

    def left_out_of(self, experiment: Experiment) -> list[str]:
        """The arms and subjects that there is no time for."""
        if not self.quick:
            return []
        left_out = list(self.study.variants)
        if not self.study.ship_frame_by_default:
            left_out += [arm.label for arm in experiment.arms if experiment.frame_of(arm) == SHIP_FRAME]
        return left_out

    def batches_in(self, frame: str) -> int:
        """The most for one network in this frame."""
        return _QUICK_SHIP_FRAME_BATCHES if self.quick and frame == SHIP_FRAME else self.batches

    def jobs(self, arm: Arm, experiment: Experiment, rate: float | None = None) -> list[Job]:
        """One for each seed. What is no network of the papers is only a yardstick, and runs once."""
        if not is_network(arm.name):
            return [self._job(arm, dict(arm.settings), seed=0)]
        frame = experiment.frame_of(arm)
        batches = self.batches_in(frame)
        settings = self._settings(arm, experiment, batches) | {"learning_rate": rate or RATES[frame][0]}
        return [self._job(arm, settings, seed) for seed in range(self._count_seeds(arm, experiment))]

    def trials(self, arm: Arm, experiment: Experiment) -> list[Job]:
        """The search of the learning rate: one short job for each of its frame's `RATES`."""
        if not is_network(arm.name):
            return []
        settings = self._settings(arm, experiment, min(self.batches, TRIAL_BATCHES))
        rates = RATES[experiment.frame_of(arm)]
        jobs = [self._job(arm, settings | {"learning_rate": rate}, seed=0) for rate in rates]
        return [job._replace(is_trial=True) for job in jobs]

    def scaled_down(self) -> list[str]:
        """For the report: each way in which this is less than the paper's size."""
        paper = self._paper_settings()
        return [
            *(f"{name} is {value}, not {paper[name]}" for name, value in self.study.smaller.items()),
            f"at most {self.study.smaller_training_cases:,} windows train and {self.test_cases:,} test",
            f"wake trains for {_WAKE_EPOCHS} epochs",
        ]

    def _count_seeds(self, arm: Arm, experiment: Experiment) -> int:
        """Seeds are for verdicts. Only a full run has them for every row of its main table."""
        if experiment.headline and self.full:
            return self.seeds
        is_compared = any(arm.label in claim.labels for claim in experiment.claims)
        is_free = arm.sampled or arm.mpc  # it only corrects the forecasts of another row
        if not (is_compared or is_free):
            return 1
        is_main = experiment.headline and arm.label not in self.study.variants
        return self.seeds if is_main else min(self.seeds, _OTHER_SEEDS)

    def _job(self, arm: Arm, settings: dict[str, Any], seed: int) -> Job:
        run = Run(seed=seed, device=self.device, progress=False, validation_share=self.study.validation_share)
        if not self.full:
            # A paper's network has its number of epochs in its settings.
            epochs = None if is_network(arm.name) else _WAKE_EPOCHS
            run = dataclasses.replace(run, max_cases=self.study.smaller_training_cases, epochs=epochs)
        return Job(
            model=arm.name,
            timing=self.timing.changed(**arm.timing),
            settings=settings,
            run=run,
            interpolation=self.study.interpolation if arm.interpolated else None,
        )

    def _settings(self, arm: Arm, experiment: Experiment, batches: int) -> dict[str, Any]:
        """Every network trains alike. Those in the paper's frame also share the paper's settings."""
        epoch_batches = min(EPOCH_BATCHES, batches)
        settings = {
            **(self._shared_settings() if experiment.frame_of(arm) == PAPER_FRAME else {}),
            **self._smaller(arm),
            **_TO_CONVERGE,
            "batch_size": self.study.batch_size if self.full else self.study.smaller_batch_size,
            "epoch_batches": epoch_batches,
            "max_epochs": math.ceil(batches / epoch_batches),
            **arm.settings,
        }
        in_force = registry.settings_of(arm.name, settings)
        for name, factor in arm.times.items():
            settings[name] = max(round(getattr(in_force, name) * factor), 1)
        return settings

    def _paper_settings(self) -> dict[str, Any]:
        return dataclasses.asdict(registry.settings_of(self.study.model, {"frame": PAPER_FRAME}))

    def _shared_settings(self) -> dict[str, Any]:
        paper = self._paper_settings()
        shared = {field.name: paper[field.name] for field in dataclasses.fields(SequenceSettings)}
        # Cleaning is part of one model, not of the set-up.
        del shared["cleaning"]
        return shared

    def _smaller(self, arm: Arm) -> dict[str, object]:
        if self.full:
            return {}
        names = {field.name for field in dataclasses.fields(registry.kind_of(arm.name).Settings)}
        return {name: value for name, value in self.study.smaller.items() if name in names}


def is_network(model: str) -> bool:
    """Whether it is one of the papers' networks, or of their rivals."""
    return issubclass(registry.kind_of(model), SequenceForecaster)
