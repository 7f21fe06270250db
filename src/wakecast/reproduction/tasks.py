"""What a worker does: train some jobs of one arm side by side, and test them."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from wakecast.core.errors import TooLittleDataError, TrainingError
from wakecast.reproduction.budget import is_network
from wakecast.reproduction.metrics import BATCHES, LEARNING_RATE, TRAINING_S, VALIDATION_LOSS, Outcome
from wakecast.reproduction.subjects import HeldOutCases, Job, Subject
from wakecast.training.loop import Training, train_side_by_side
from wakecast.training.run import Epoch


@dataclass(frozen=True)
class Failure:
    """A job gave no outcome. This is a result and no exception, so that the other jobs go on."""

    reason: str
    lacks_data: bool = False


class Task(NamedTuple):
    subject: int  # its number among those of the `Worker`
    jobs: Sequence[Job]


@dataclass(frozen=True)
class Worker:
    subjects: Sequence[tuple[Subject, HeldOutCases]]

    def __call__(self, task: Task) -> Sequence[Outcome | Failure]:
        subject, cases = self.subjects[task.subject]
        try:
            if is_network(task.jobs[0].model):
                return run_networks(subject, cases, task.jobs)
            return [subject.run_yardstick(job, cases) for job in task.jobs]
        except (TooLittleDataError, TrainingError) as error:
            return [Failure(str(error), isinstance(error, TooLittleDataError))] * len(task.jobs)


def use_one_thread() -> None:
    """For networks this small, a process for each core is quicker than threads."""
    torch.set_num_threads(1)


def run_networks(subject: Subject, cases: HeldOutCases, jobs: Sequence[Job]) -> list[Outcome | Failure]:
    curves: list[list[Epoch]] = [[] for _ in jobs]
    prepared = [
        subject.prepare(job._replace(run=dataclasses.replace(job.run, on_epoch=curve.append)))
        for job, curve in zip(jobs, curves, strict=True)
    ]
    started_s = time.perf_counter()
    train_side_by_side([training for _, training in prepared])
    training_s = (time.perf_counter() - started_s) / len(jobs)

    results: list[Outcome | Failure] = []
    for job, (forecaster, training), curve in zip(jobs, prepared, curves, strict=True):
        try:
            training.complete()
        except TrainingError as error:
            results.append(Failure(str(error)))
            continue
        untested = Outcome(forecast=np.empty(0), truth=np.empty(0), span=np.empty(0))
        outcome = untested if job.is_trial else subject.test(forecaster, job, cases)
        results.append(_with_record(outcome, training, curve, training_s))
    return results


def _with_record(outcome: Outcome, training: Training, curve: Sequence[Epoch], training_s: float) -> Outcome:
    """The outcome, with how its training went."""
    recipe = training.recipe
    costs = {
        TRAINING_S.name: training_s,
        VALIDATION_LOSS.name: training.progress.best_score,
        BATCHES.name: training.progress.epochs_done * recipe.epoch_batches,
        LEARNING_RATE.name: recipe.learning_rate,
    }
    return dataclasses.replace(
        outcome,
        costs=outcome.costs | costs,
        curve=[list(epoch) for epoch in curve],
        converged=training.has_converged,
        max_epochs=recipe.epochs,
    )
