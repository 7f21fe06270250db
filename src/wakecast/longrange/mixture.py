"""Where each ship may be at one lead: weighted components, each with its own spread."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Floats, Rows
from wakecast.longrange.network import median, weigh
from wakecast.longrange.spread import along_course, draw_components, holding_ellipses

_DRAWS_PER_ELLIPSE = 300
# The network learns only from ships that were heard again. If nearly all ships like this one sailed out of
# range, they overrule it: not at all up to the first share, and wholly from the second.
_LOST_SHARES = (0.75, 0.9)
_PRIOR_ANALOGUES = 1.5
# Their spread, as a share of the run.
_LOST_SCALE = 0.12


@dataclass(frozen=True)
class Mixture(Rows):
    """[case, component]. Positions are metres in each ship's frame."""

    weight: Floats
    centre_m: Floats
    course: Floats  # a unit vector
    scale_m: Floats  # along that course, and across it

    @classmethod
    def of(cls, weights: Arrays, inputs: Arrays) -> Mixture:
        outputs = weigh(weights, inputs)
        lost = inputs["likeness"] * inputs["is_lost"]
        lost_share = lost.sum(axis=1) / (inputs["likeness"].sum(axis=1) + _PRIOR_ANALOGUES)
        overruled = np.interp(lost_share, _LOST_SHARES, (0, 1))[:, None]
        lost_weight = lost / np.maximum(lost.sum(axis=1, keepdims=True), 1e-9)
        scale = np.stack([outputs.along, outputs.across], axis=-1)
        unit_m = inputs["unit_m"][:, None, None]
        return cls(
            weight=(1 - overruled) * np.exp(outputs.log_weight) + overruled * lost_weight,
            centre_m=inputs["centre"] * unit_m,
            course=inputs["course"],
            scale_m=np.where((overruled * lost > 0)[..., None], _LOST_SCALE, scale) * unit_m,
        )

    @property
    def median_m(self) -> Floats:
        return median(self.weight, self.centre_m, self.scale_m.prod(axis=-1))

    def draw(self, count: int, start: Floats) -> tuple[Floats, Floats]:
        """[case, draw, 2]: the centres, and the errors to add. `start` has three uniform numbers per case."""
        component, error = draw_components(self.weight, count, start)
        chosen = (np.arange(len(self))[:, None], component)
        return self.centre_m[chosen], along_course(error * self.scale_m[chosen], self.course[chosen])

    def ellipses(self, middle_m: Floats) -> Floats:
        """[case, 2, 2]: the ellipses around these points that hold nine tenths of the probability."""
        centre_m, error_m = self.draw(_DRAWS_PER_ELLIPSE, np.full((len(self), 3), 0.5))
        return holding_ellipses(centre_m + error_m - middle_m[:, None])
