"""What one experiment found."""

from dataclasses import dataclass, field

from wakecast.reproduction.declarations import Experiment
from wakecast.reproduction.scores import Scores


@dataclass
class Finding:
    experiment: Experiment
    scores: Scores
    was_run: bool = True
    subject_notes: list[str] = field(default_factory=list)  # describe the subjects that were tested
    problems: list[str] = field(default_factory=list)  # why subjects or arms are missing

    @classmethod
    def empty(cls, experiment: Experiment, was_run: bool) -> Finding:
        return cls(experiment, Scores([arm.label for arm in experiment.arms]), was_run)

    @property
    def is_complete(self) -> bool:
        """Whether every arm has outcomes."""
        return self.was_run and len(self.scores.labels) == len(self.experiment.arms)
