"""Runs a declared study: every arm on every subject with every seed, each kept on disk when it is done."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from wakecast.core.errors import TooLittleDataError, TrainingError
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.history import LAT, LON, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import deviations
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of
from wakecast.io.files.atomic import make_folder
from wakecast.io.files.tensor_file import TensorFormat, digest
from wakecast.parallel.workers import spread
from wakecast.pipeline.mpc import steer
from wakecast.reproduction.declarations import Arm, Experiment, Study
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import Answer
from wakecast.reproduction.subjects import Job, Material, Questions, Subject
from wakecast.training.progress import progress_bar
from wakecast.training.run import Run

log = logging.getLogger(__name__)

# A short run's batches are spread over this many epochs, after each of which it validates.
_EPOCHS = 10
_MIN_TRAINING_CASES, _TRAINING_CASES_PER_BATCH = 5000, 25
_SHORT_TEST_CASES, _FULL_TEST_CASES = 1000, 5000
_SHORT_WAKE_EPOCHS = 4
_FORMAT = TensorFormat("result", version=1)


@dataclass(frozen=True)
class Runner:
    study: Study
    material: Material
    folder: Path
    batches: int | None  # None: the paper's own budget
    seeds: int
    device: str

    @property
    def timing(self) -> Timing:
        return registry.default_timing(self.study.model, {"frame": "paper"})

    @property
    def training_cases(self) -> int:
        """A short run has no use for more windows than it can pass over a few times."""
        if self.batches is None:
            return Run.max_cases
        return min(max(_TRAINING_CASES_PER_BATCH * self.batches, _MIN_TRAINING_CASES), Run.max_cases)

    def run(self, experiment: Experiment) -> tuple[Finding, list[str]]:
        """What was found, and a note on each subject."""
        finding, notes = Finding(experiment), []
        try:
            subjects = experiment.subjects(self.material)
        except TooLittleDataError as error:
            finding.problems.append(str(error))
            return finding, []
        timings = [self.timing.changed(**arm.timing) for arm in experiment.arms]
        widest = Timing(
            max(t.horizon_s for t in timings), self.timing.step_s, max(t.history_s for t in timings)
        )
        log.info("%s", experiment.title)
        with progress_bar(experiment.title, len(subjects) * len(experiment.arms), wanted=True) as advance:
            for subject in subjects:
                try:
                    questions = subject.questions(
                        widest, _SHORT_TEST_CASES if self.batches else _FULL_TEST_CASES
                    )
                    finding.answers |= self._answers(subject, questions, finding, advance)
                except TooLittleDataError as error:
                    finding.problems.append(f"{subject.name}: {error}")
                    continue
                finding.questions[subject.name] = questions
                notes.append(subject.note)
        return finding, notes

    def seeds_for(self, experiment: Experiment) -> int:
        return self.seeds if experiment.headline or not self.batches else min(self.seeds, 2)

    def scaled_down(self) -> list[str]:
        if not self.batches:
            return []
        own = dataclasses.asdict(registry.settings_of(self.study.model, {"frame": "paper"}))
        epoch = f"{own['epoch_batches']} batches" if own["epoch_batches"] else "all windows"
        return [
            f"networks train for {self.batches:,} batches, not {own['max_epochs']} epochs of {epoch}",
            *(f"{name} is {value}, not {own[name]}" for name, value in self.study.smaller.items()),
            f"at most {self.training_cases:,} windows train and {_SHORT_TEST_CASES:,} test",
            f"wake trains for {_SHORT_WAKE_EPOCHS} epochs",
            *["experiments after the first have 2 seeds"]
            * (len(self.study.experiments) > 1 and self.seeds > 2),
        ]

    def job(self, arm: Arm, seed: int) -> Job:
        """Every network gets this paper's shared settings and the same budget."""
        kind, settings = registry.kind_of(arm.name), dict(arm.settings)
        run = Run(seed, device=self.device, progress=False, validation_share=self.study.validation_share)
        budget: dict[str, Any] = {}
        if self.batches:
            budget = {
                "max_epochs": min(_EPOCHS, self.batches),
                "epoch_batches": math.ceil(self.batches / _EPOCHS),
            }
            epochs = None if issubclass(kind, SequenceForecaster) else _SHORT_WAKE_EPOCHS
            run = dataclasses.replace(run, max_cases=self.training_cases, epochs=epochs)
        if settings.get("frame") == "ship":
            settings = budget | ({"batch_size": 64} if budget else {}) | settings
        elif issubclass(kind, SequenceForecaster):
            paper = registry.settings_of(self.study.model, {"frame": "paper"})
            shared = {
                field.name: getattr(paper, field.name) for field in dataclasses.fields(SequenceSettings)
            }
            del shared["cleaning"]  # That is part of one model, not of the set-up.
            own = {field.name for field in dataclasses.fields(kind.Settings)}
            smaller = {name: value for name, value in self.study.smaller.items() if budget and name in own}
            settings = shared | smaller | budget | settings
            in_force = registry.settings_of(arm.name, settings)
            for name, factor in arm.times.items():
                value = getattr(in_force, name)
                settings[name] = max(round(value * factor), 1) if isinstance(value, int) else value * factor
        interpolation = self.study.interpolation if arm.interpolated else None
        return Job(arm.name, self.timing.changed(**arm.timing), settings, run, interpolation)

    def _answers(
        self, subject: Subject, questions: Questions, finding: Finding, advance: Callable[[], None]
    ) -> dict[tuple[str, str], list[Answer]]:
        answers, jobs = {}, {}
        for arm in finding.experiment.arms:
            kind = registry.kind_of(arm.name)
            seeds = range(self.seeds_for(finding.experiment) if kind.needs_training or kind.pretrained else 1)
            jobs[arm.label] = {
                self._path(subject, job := self.job(arm, seed), questions): job for seed in seeds
            }
        due = {path: job for own in jobs.values() for path, job in own.items() if not path.exists()}
        results = zip(due, spread(functools.partial(_attempt, subject, questions), due.values()), strict=True)
        failures = {}
        for arm in finding.experiment.arms:
            for path, result in itertools.islice(
                results, sum(not (path.exists() or path in failures) for path in jobs[arm.label])
            ):
                if isinstance(result, str):
                    failures[path] = result
                else:
                    _keep(result, path)
            if failed := [failures[path] for path in jobs[arm.label] if path in failures]:
                finding.problems.append(f"{arm.label} on {subject.name}: {failed[0]}")
            else:
                answers[subject.name, arm.label] = [
                    _corrected(_kept(path), arm, questions, self.timing.step_s, seed)
                    for seed, path in enumerate(jobs[arm.label])
                ]
            advance()
        return answers

    def _path(self, subject: Subject, job: Job, questions: Questions) -> Path:

        settings = registry.settings_of(job.model, job.settings)
        identity = repr(
            (
                version("wakecast"),
                subject.identity,
                registry.kind_of(job.model).__name__,
                settings,
                job.timing,
                job.run,
                job.interpolation,
            )
        )
        return self.folder / f"{digest(identity, {'rows': questions.rows})[:24]}.result"


def _attempt(subject: Subject, questions: Questions, job: Job) -> Answer | str:
    try:
        return subject.answer(job, questions)
    except TrainingError as error:
        return str(error)


def _keep(answer: Answer, path: Path) -> None:
    parts = {name: part for name, part in vars(answer).items() if part is not None}
    arrays = {name: parts.pop(name) for name in list(parts) if isinstance(parts[name], np.ndarray)}
    make_folder(path.parent)
    _FORMAT.write(path, parts, arrays)


def _kept(path: Path) -> Answer:
    header, arrays = _FORMAT.read(path)
    del header["version"]
    header.update(arrays)
    return Answer(**header)


def _corrected(answer: Answer, arm: Arm, questions: Questions, step_s: float, seed: int) -> Answer:
    """The answer with points sampled from its Gaussians, or steered through by MPC, as the arm asks."""
    if not (arm.sampled or arm.mpc):
        return answer
    frames = frames_of(questions.past)
    path_m = path_of(answer.forecast, frames)
    if arm.sampled:
        assert answer.spread_m is not None
        draws = np.random.default_rng(seed).normal(size=(*path_m.shape, 1))
        path_m += (deviations(answer.spread_m) @ draws)[..., 0]
    if arm.mpc:
        path_m = steer(path_m, questions.past[:, -1, SOG] * KNOT_M_S, step_s, arm.mpc)
    forecast = answer.forecast.copy()
    forecast[..., LAT], forecast[..., LON] = frames.locate(path_m)
    return dataclasses.replace(answer, forecast=forecast, costs={})
