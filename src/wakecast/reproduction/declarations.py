"""The terms in which a paper's study is declared."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

from matplotlib.axes import Axes

from wakecast.forecasters.registry import BASELINE, DEFAULT
from wakecast.reproduction.metrics import Metric
from wakecast.reproduction.scores import Scores
from wakecast.reproduction.subjects import StudyData, Subject

PAPER_FRAME = "paper"
SHIP_FRAME = "ship"

# Draws charts, as SVG.
type Figure = Callable[[Scores], list[Axes]]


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


def extra_arms(model: str) -> list[Arm]:
    """The rows that no paper has: with interpolation that leaks, in the ship frame, dead reckoning, wake."""
    return [
        Arm(f"{model}, interpolated first (leaks)", model, {"frame": PAPER_FRAME}, interpolated=True),
        Arm(f"{model}, ship frame", model, {"frame": SHIP_FRAME}),
        Arm(BASELINE),
        Arm(DEFAULT),
    ]


@dataclass(frozen=True)
class Claim:
    """Each of `lower` has a lower metric than its partner in `than`; a single label partners all."""

    text: str
    _: KW_ONLY
    metric: Metric
    lower: Sequence[str]
    than: Sequence[str]
    by: float = 0.0  # at least this share lower
    most: bool = False  # most of the pairs suffice
    where: str | None = None  # one subject, or one group of cases, in place of all

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.lower, *self.than]))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        if len(self.lower) == 1 or len(self.than) == 1:
            return list(itertools.product(self.lower, self.than))
        return list(zip(self.lower, self.than, strict=True))


@dataclass(frozen=True)
class Experiment:
    """One table of a paper: every arm is trained and tested on every subject."""

    title: str
    _: KW_ONLY
    subjects: Callable[[StudyData], list[Subject]]
    arms: Sequence[Arm]
    metrics: Sequence[Metric]
    claims: Sequence[Claim] = ()
    figures: Sequence[Figure] = ()
    by: Sequence[str] = ()  # also break the first metric down by `subject`, `ship type` or `motion`
    headline: bool = False  # gets the most seeds, and is run even on the smallest budget
    on_series: bool = False  # its data is no traffic, and so has no ship frame
    frame: str = PAPER_FRAME
    left_out: Collection[str] = ()  # arms and subjects that this run has no time for

    def frame_of(self, arm: Arm) -> str:
        return str(arm.settings.get("frame", self.frame))

    def without(self, names: Collection[str]) -> Experiment:
        """Without the arms and the subjects of these names."""
        return replace(self, arms=[arm for arm in self.arms if arm.label not in names], left_out=names)

    def in_ship_frame(self) -> Experiment:
        """The same networks, cases and claims. Arms that are tied to a frame are left out."""
        arms = [arm for arm in self.arms if "frame" not in arm.settings]
        return replace(self, title=f"{self.title}, in the ship frame", arms=arms, frame=SHIP_FRAME)


@dataclass(frozen=True)
class Study:
    """All the experiments of one paper."""

    model: str
    title: str
    _: KW_ONLY
    interpolation: str  # the paper's, for the leaking row
    experiments: Sequence[Experiment]
    untestable: Mapping[str, str]  # claim: why
    notes: Sequence[str]  # where the protocol departs from the paper's, and why
    batches: int  # the most for one network in the paper's frame, by default
    smaller: Mapping[str, object]  # the settings of a scaled-down run
    ship_frame_by_default: bool = True  # off where its networks take too long to converge there
    variants: Collection[str] = ()  # arms and subjects that the default run leaves out
    batch_size: int = 64
    smaller_batch_size: int = 64
    smaller_training_cases: int = 20_000
    validation_share: float = 0.15

    @property
    def in_frames(self) -> list[Experiment]:
        """Each experiment, and after it the same in the ship frame if it has claims to judge there."""
        experiments = []
        for experiment in self.experiments:
            experiments.append(experiment)
            if experiment.claims and not experiment.on_series:
                experiments.append(experiment.in_ship_frame())
        return experiments
