"""Runs a declared study: every arm on every subject, and gathers what each experiment found."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wakecast.core.errors import TooLittleDataError
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.history import LAT, LON, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.gaussian import sample_errors_m
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of
from wakecast.pipeline.mpc import steer
from wakecast.reproduction.budget import Budget
from wakecast.reproduction.declarations import Arm, Experiment
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import VALIDATION_LOSS, Outcome
from wakecast.reproduction.notes import notes_on
from wakecast.reproduction.result import Reproduction
from wakecast.reproduction.schedule import Entry, Schedule
from wakecast.reproduction.subjects import HeldOutCases, StudyData, Subject
from wakecast.reproduction.tasks import Failure


@dataclass(frozen=True)
class Runner:
    budget: Budget
    data: StudyData
    folder: Path  # for the outcomes of finished jobs
    workers: int = 1

    def run_study(self) -> Reproduction:
        study = self.budget.study
        experiments = [whole.without(self.budget.left_out_of(whole)) for whole in study.in_frames]
        findings = [Finding.empty(experiment, self._is_wanted(experiment)) for experiment in experiments]
        tests = [(finding, *test) for finding in findings if finding.was_run for test in self._tests(finding)]
        if not any(finding is findings[0] for finding, _, _ in tests):
            raise self._lack_of_data(findings[0])

        entries = [
            Entry(finding.experiment, arm, number)
            for number, (finding, _, _) in enumerate(tests)
            for arm in finding.experiment.arms
        ]
        schedule = Schedule(self.budget, [(subject, cases) for _, subject, cases in tests], self.folder)
        results = iter(schedule.run(entries, self.workers))
        for finding, subject, cases in tests:
            self._add_subject(finding, subject, cases, [next(results) for _ in finding.experiment.arms])
        if not findings[0].scores.labels:
            raise self._lack_of_data(findings[0])
        return Reproduction.of(study, findings, notes_on(self.data, self.budget, findings))

    def _is_wanted(self, experiment: Experiment) -> bool:
        if not experiment.arms:
            return False
        has_users_series = experiment.on_series and self.data.series is not None
        return experiment.headline or has_users_series or not self.budget.main_only

    def _lack_of_data(self, main: Finding) -> TooLittleDataError:
        model = self.budget.study.model
        return TooLittleDataError(f"cannot reproduce {model} on these reports: {main.problems[0]}")

    def _tests(self, finding: Finding) -> Iterator[tuple[Subject, HeldOutCases]]:
        """Where the data is too little, the finding says so among its problems."""
        try:
            subjects = finding.experiment.subjects(self.data)
        except TooLittleDataError as error:
            finding.problems.append(str(error))
            return
        timing = self._widest_timing(finding.experiment)
        for subject in subjects:
            if subject.name in finding.experiment.left_out:
                continue
            try:
                yield subject, subject.held_out(timing, self.budget.test_cases)
            except TooLittleDataError as error:
                finding.problems.append(f"{subject.name}: {error}")

    def _add_subject(
        self,
        finding: Finding,
        subject: Subject,
        cases: HeldOutCases,
        results: Sequence[list[Outcome] | Failure],
    ) -> None:
        for result in results:
            if isinstance(result, Failure) and result.lacks_data:
                finding.problems.append(f"{subject.name}: {result.reason}")
                return
        experiment = finding.experiment
        for arm, result in zip(experiment.arms, results, strict=True):
            if isinstance(result, Failure):
                finding.problems.append(f"{arm.label} on {subject.name}: {result.reason}")
                continue
            if experiment.frame_of(arm) != experiment.frame:
                # The other frame's loss is in other units, and would mislead in the same column.
                for outcome in result:
                    del outcome.costs[VALIDATION_LOSS.name]
            finding.scores.outcomes[subject.name, arm.label] = [
                _corrected(outcome, arm, cases, self.budget.timing.step_s, seed)
                for seed, outcome in enumerate(result)
            ]
        finding.scores.cases[subject.name] = cases
        finding.subject_notes.append(subject.note)

    def _widest_timing(self, experiment: Experiment) -> Timing:
        """Test cases that suit this timing suit every arm."""
        timings = [self.budget.timing.changed(**arm.timing) for arm in experiment.arms]
        return Timing(
            horizon_s=max(timing.horizon_s for timing in timings),
            step_s=self.budget.timing.step_s,
            history_s=max(timing.history_s for timing in timings),
        )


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
    return dataclasses.replace(outcome, forecast=forecast, costs={}, curve=[])
