"""Does the jobs of a study: first each arm's search of the learning rate, then its seeds.

Each outcome goes to disk as soon as it is ready, and what is on disk is not done again.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wakecast.parallel.processes import worker_processes
from wakecast.reproduction.budget import Budget, is_network
from wakecast.reproduction.declarations import Arm, Experiment
from wakecast.reproduction.metrics import VALIDATION_LOSS, Outcome
from wakecast.reproduction.outcome_files import file_name, is_done, load_outcome, save_outcome
from wakecast.reproduction.subjects import HeldOutCases, Job, Subject
from wakecast.reproduction.tasks import Failure, Task, Worker, use_one_thread
from wakecast.training.network import choose_device
from wakecast.training.progress import progress_bar

log = logging.getLogger(__name__)

# More networks at once gain little on a GPU, and each holds its cases there.
_MAX_SIDE_BY_SIDE = 8

RunAll = Callable[[Sequence[Task]], Iterator[tuple[Task, Sequence[Outcome | Failure]]]]


class Entry(NamedTuple):
    """One arm of an experiment, on one subject."""

    experiment: Experiment
    arm: Arm
    subject: int  # its number among those of the `Schedule`


@dataclass
class Schedule:
    budget: Budget
    subjects: Sequence[tuple[Subject, HeldOutCases]]
    folder: Path
    _failures: dict[Path, Failure] = field(default_factory=dict)

    def run(self, entries: Sequence[Entry], workers: int) -> list[list[Outcome] | Failure]:
        """For each entry an outcome for each seed, or else its first failure."""
        with worker_processes(Worker(self.subjects), workers, use_one_thread) as run_all:
            # Yardsticks need no search. They come first, because wake takes longest.
            yardsticks = [self._seeds(entry) for entry in entries if not is_network(entry.arm.name)]
            self._do("Yardsticks and learning rates", [*yardsticks, *map(self._trials, entries)], run_all)
            tasks = [self._seeds(entry) for entry in entries]
            self._do("Training to convergence", tasks, run_all)

        results: list[list[Outcome] | Failure] = []
        for task in tasks:
            found = self._results(task)
            outcomes = [result for result in found if isinstance(result, Outcome)]
            results.append(next((result for result in found if isinstance(result, Failure)), outcomes))
        return results

    def _trials(self, entry: Entry) -> Task:
        return Task(entry.subject, self.budget.trials(entry.arm, entry.experiment))

    def _seeds(self, entry: Entry) -> Task:
        """With the rate whose trial validated best."""
        trials = self._trials(entry)
        losses = {
            job.settings["learning_rate"]: result.costs[VALIDATION_LOSS.name]
            for job, result in zip(trials.jobs, self._results(trials), strict=True)
            if isinstance(result, Outcome)
        }
        rate = min(losses, key=losses.__getitem__, default=None)
        return Task(entry.subject, self.budget.jobs(entry.arm, entry.experiment, rate))

    def _do(self, title: str, tasks: Sequence[Task], run_all: RunAll) -> None:
        pending = list(self._pending(tasks))
        count = sum(len(task.jobs) for task in pending)
        if not count:
            return
        log.info("%s: %d runs", title, count)
        with progress_bar(title, count, wanted=True) as advance:
            for task, results in run_all(pending):
                for path, result in zip(self._paths(task), results, strict=True):
                    if isinstance(result, Failure):
                        self._failures[path] = result
                    else:
                        save_outcome(result, path)
                    advance()

    def _pending(self, tasks: Sequence[Task]) -> Iterator[Task]:
        """Each job that is left, once. Only a GPU gains from taking several in one task."""
        size = _MAX_SIDE_BY_SIDE if choose_device(self.budget.device).type == "cuda" else 1
        seen = set(self._failures)
        for task in tasks:
            jobs: list[Job] = []
            for job, path in zip(task.jobs, self._paths(task), strict=True):
                if path not in seen and not is_done(job, path):
                    jobs.append(job)
                seen.add(path)
            for start in range(0, len(jobs), size):
                yield Task(task.subject, jobs[start : start + size])

    def _paths(self, task: Task) -> list[Path]:
        subject, cases = self.subjects[task.subject]
        return [self.folder / file_name(subject, job, cases) for job in task.jobs]

    def _results(self, task: Task) -> list[Outcome | Failure]:
        return [self._failures.get(path) or load_outcome(path) for path in self._paths(task)]
