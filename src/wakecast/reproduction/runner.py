"""Runs a declared study: every arm on every subject with every seed, each kept on disk when it is done."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wakecast.core.errors import TooLittleDataError, TrainingError
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.history import LAT, LON, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.gaussian import sample_errors_m
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.mpc import steer
from wakecast.reproduction.budget import Budget
from wakecast.reproduction.declarations import Arm, Experiment
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import Outcome
from wakecast.reproduction.notes import notes_on
from wakecast.reproduction.outcome_files import file_name, load_outcome, save_outcome
from wakecast.reproduction.result import Reproduction
from wakecast.reproduction.subjects import HeldOutCases, Job, StudyData, Subject
from wakecast.training.progress import progress_bar

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """Training broke down. This is a result and no exception, so that the other jobs go on."""

    reason: str


@dataclass(frozen=True)
class Runner:
    budget: Budget
    data: StudyData
    folder: Path  # for the outcomes of finished jobs

    def run_study(self) -> Reproduction:
        study = self.budget.study
        first, *others = study.experiments
        main = self._run_experiment(first)
        if not main.scores.labels:
            raise TooLittleDataError(f"cannot reproduce {study.model} on these reports: {main.problems[0]}")
        findings = [main, *map(self._run_experiment, others)]
        return Reproduction.of(study, findings, notes_on(self.data, self.budget, findings))

    def _run_experiment(self, experiment: Experiment) -> Finding:
        """Where the data is too little, the finding says so among its problems."""
        finding = Finding.empty(experiment)
        try:
            subjects = experiment.subjects(self.data)
        except TooLittleDataError as error:
            finding.problems.append(str(error))
            return finding
        log.info("%s", experiment.title)
        with progress_bar(experiment.title, len(subjects) * len(experiment.arms), wanted=True) as advance:
            for subject in subjects:
                try:
                    self._add_subject(subject, finding, advance)
                except TooLittleDataError as error:
                    finding.problems.append(f"{subject.name}: {error}")
        return finding

    def _add_subject(self, subject: Subject, finding: Finding, advance: Callable[[], None]) -> None:
        cases = subject.held_out(self._widest_timing(finding.experiment), self.budget.test_cases)
        outcomes = {}
        for arm, result in self._run_arms(subject, cases, finding.experiment):
            if isinstance(result, Failure):
                finding.problems.append(f"{arm.label} on {subject.name}: {result.reason}")
            else:
                outcomes[subject.name, arm.label] = [
                    _corrected(outcome, arm, cases, self.budget.timing.step_s, seed)
                    for seed, outcome in enumerate(result)
                ]
            advance()
        finding.scores.outcomes.update(outcomes)
        finding.scores.cases[subject.name] = cases
        finding.subject_notes.append(subject.note)

    def _run_arms(
        self, subject: Subject, cases: HeldOutCases, experiment: Experiment
    ) -> Iterator[tuple[Arm, list[Outcome] | Failure]]:
        """Each arm as it finishes, with an outcome for each seed, or with the first failure."""
        paths_by_arm: dict[str, list[Path]] = {arm.label: [] for arm in experiment.arms}
        pending: dict[Path, Job] = {}
        for arm in experiment.arms:
            for job in self.budget.jobs(arm, experiment):
                path = self.folder / file_name(subject, job, cases)
                paths_by_arm[arm.label].append(path)
                if not path.exists():
                    pending[path] = job

        # All jobs are handed out at once, so that a cluster stays busy. Results come in the same order.
        results = parallel_map(functools.partial(_attempt, subject, cases), list(pending.values()))
        failures: dict[Path, Failure] = {}
        for arm in experiment.arms:
            paths = paths_by_arm[arm.label]
            for path in paths:
                if path not in pending:
                    continue
                del pending[path]
                result = next(results)
                if isinstance(result, Failure):
                    failures[path] = result
                else:
                    save_outcome(result, path)
            failed = [failures[path] for path in paths if path in failures]
            if failed:
                yield arm, failed[0]
            else:
                yield arm, [load_outcome(path) for path in paths]

    def _widest_timing(self, experiment: Experiment) -> Timing:
        """Test cases that suit this timing suit every arm."""
        timings = [self.budget.timing.changed(**arm.timing) for arm in experiment.arms]
        return Timing(
            horizon_s=max(timing.horizon_s for timing in timings),
            step_s=self.budget.timing.step_s,
            history_s=max(timing.history_s for timing in timings),
        )


def _attempt(subject: Subject, cases: HeldOutCases, job: Job) -> Outcome | Failure:
    try:
        return subject.run(job, cases)
    except TrainingError as error:
        return Failure(str(error))


def _corrected(outcome: Outcome, arm: Arm, cases: HeldOutCases, step_s: float, seed: int) -> Outcome:
    """The outcome with points sampled from its Gaussians, or corrected by MPC, as the arm asks."""
    if not (arm.sampled or arm.mpc):
        return outcome
    frames = frames_of(cases.past)
    path_m = path_of(outcome.forecast, frames)
    if arm.sampled:
        assert outcome.spread_m is not None
        path_m += sample_errors_m(outcome.spread_m, np.random.default_rng(seed).normal(size=path_m.shape))
    if arm.mpc:
        path_m = steer(path_m, cases.past[:, -1, SOG] * KNOT_M_S, step_s, arm.mpc)
    forecast = outcome.forecast.copy()
    forecast[..., LAT], forecast[..., LON] = frames.locate(path_m)
    return dataclasses.replace(outcome, forecast=forecast, costs={})
