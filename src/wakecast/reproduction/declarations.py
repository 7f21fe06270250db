"""The terms in which a paper's study is declared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from wakecast.forecasters.registry import BASELINE, DEFAULT
from wakecast.reproduction.metrics import Metric

if TYPE_CHECKING:
    from wakecast.reproduction.findings import Finding
    from wakecast.reproduction.subjects import Material, Subject

Figure: TypeAlias = "Callable[[Finding], list[str]]"


@dataclass(frozen=True)
class Arm:
    """One row of a table: a model, and how it departs from the paper's shared set-up."""

    label: str
    model: str = ""  # the label, if that is a model's name
    settings: Mapping[str, object] = field(default_factory=dict)
    times: Mapping[str, float] = field(default_factory=dict)  # settings as multiples of those in force
    timing: Mapping[str, str] = field(default_factory=dict)
    sampled: bool = False  # points drawn from its Gaussians, in place of their means
    mpc: int = 0
    interpolated: bool = False  # the paper's order: resample whole tracks, then cut windows

    @property
    def name(self) -> str:
        return self.model or self.label


def beside(model: str) -> list[Arm]:
    """The rows that no paper has: its own leak, its network in our frame, and our two yardsticks."""
    leak = Arm(f"{model}, interpolated first (leaks)", model, interpolated=True)
    return [leak, Arm(f"{model}, ship frame", model, {"frame": "ship"}), Arm(BASELINE), Arm(DEFAULT)]


@dataclass(frozen=True)
class Claim:
    """Each of `lower` has a lower metric than its partner in `than`; a single label partners all."""

    text: str
    metric: Metric
    lower: Sequence[str]
    than: Sequence[str]
    by: float = 0.0  # at least this share lower
    most: bool = False  # most of the pairs suffice
    where: str | None = None  # one subject, or one group of cases, in place of all


@dataclass(frozen=True)
class Experiment:
    title: str
    subjects: Callable[[Material], list[Subject]]
    arms: Sequence[Arm]
    metrics: Sequence[Metric]
    claims: Sequence[Claim] = ()
    figures: Sequence[Figure] = ()
    by: Sequence[str] = ()  # also break the first metric down by `subject`, `ship type` or `motion`
    headline: bool = False  # gets the most seeds


@dataclass(frozen=True)
class Study:
    model: str
    title: str
    interpolation: str  # the paper's, for the leaking row
    experiments: Sequence[Experiment]
    untestable: Mapping[str, str]  # claim: why
    notes: Sequence[str]  # where the protocol departs from the paper's, and why
    batches: int  # per network, unless the full budget is asked for
    smaller: Mapping[str, object]  # settings that change with it
    validation_share: float = 0.15
    full_seeds: int = 3
