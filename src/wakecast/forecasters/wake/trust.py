"""How much of a departure from dead reckoning the validation cases bear out."""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length

_LEAST_GAIN = 1.02
_CLEAR_GAIN = 1.2
_FEW_VOYAGES = 10


def beats_a_ruler(departure_m: Floats, missed_m: Floats) -> Bools:
    """By knot: false until the first at which it clearly does. Some ships report their motion so well that
    nothing improves on it in the first minutes."""
    errors_m, straight_m = (
        np.nansum(length(miss_m), axis=0) for miss_m in (missed_m - departure_m, missed_m)
    )
    return np.logical_or.accumulate(straight_m >= _LEAST_GAIN * errors_m)


def earned_trust(departure_m: Floats, missed_m: Floats, voyage: Ints, pretrained: bool) -> float:
    """The share of the departure that saves most, less a standard error across voyages.

    The saving is over dead reckoning, so with no sure gain the forecast falls back to that. But base
    weights that gain clearly, or on too few voyages to judge, are trusted whole unless less is surely better.
    """
    shares, voyage = np.linspace(0, 1, 21), np.unique(voyage, return_inverse=True)[1]
    errors_m = np.array(
        [np.bincount(voyage, np.nansum(length(missed_m - s * departure_m), 1)) for s in shares]
    )
    clear = errors_m[0].sum() >= _CLEAR_GAIN * errors_m[-1].sum()
    presumed = -1 if pretrained and (clear or errors_m.shape[1] < _FEW_VOYAGES) else 0
    saved_m = errors_m[presumed] - errors_m
    # What a voyage saved beyond its part of the whole, which is in proportion to its number of cases.
    luck_m = saved_m - saved_m.sum(axis=1, keepdims=True) * np.bincount(voyage) / len(voyage)
    sure_m = saved_m.sum(axis=1) - np.sqrt((luck_m**2).sum(axis=1))
    return float(shares[sure_m.argmax() if sure_m.max() > 0 else presumed])
