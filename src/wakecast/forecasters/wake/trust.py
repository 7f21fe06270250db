"""How much of a departure from dead reckoning the validation cases bear out.

`departure_m` is what the network adds to dead reckoning, and `needed_m` is what it should have added.
"""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length

_SHARES = np.linspace(0, 1, 21)
_NO_TRUST = 0
_FULL_TRUST = len(_SHARES) - 1

_LEAST_GAIN = 1.02
_CLEAR_GAIN = 1.2
_FEW_VOYAGES = 10


def beats_dead_reckoning(departure_m: Floats, needed_m: Floats) -> Bools:
    """By node: false until the first at which it clearly does.

    Some ships report their motion so well that nothing improves on it in the first minutes.
    """
    error_m = np.nansum(length(needed_m - departure_m), axis=0)
    dead_reckoning_error_m = np.nansum(length(needed_m), axis=0)
    return np.logical_or.accumulate(dead_reckoning_error_m >= _LEAST_GAIN * error_m)


def trusted_share(departure_m: Floats, needed_m: Floats, voyage: Ints, pretrained: bool) -> float:
    """The share of the departure that saves most error, less a standard error across voyages.

    The saving is over dead reckoning, so with no sure gain the forecast falls back to that. But base
    weights that gain clearly, or on too few voyages to judge, are trusted whole unless less is surely better.
    """
    _, voyage = np.unique(voyage, return_inverse=True)
    case_errors_m = [np.nansum(length(needed_m - share * departure_m), axis=1) for share in _SHARES]
    errors_m = np.array([np.bincount(voyage, own_m) for own_m in case_errors_m])  # [share, voyage]

    gains_clearly = errors_m[_NO_TRUST].sum() >= _CLEAR_GAIN * errors_m[_FULL_TRUST].sum()
    has_few_voyages = errors_m.shape[1] < _FEW_VOYAGES
    default = _FULL_TRUST if pretrained and (gains_clearly or has_few_voyages) else _NO_TRUST

    saved_m = errors_m[default] - errors_m
    # A voyage is expected to save in proportion to its number of cases.
    expected_m = saved_m.sum(axis=1, keepdims=True) * np.bincount(voyage) / len(voyage)
    standard_error_m = np.sqrt(((saved_m - expected_m) ** 2).sum(axis=1))
    surely_saved_m = saved_m.sum(axis=1) - standard_error_m
    return float(_SHARES[surely_saved_m.argmax() if surely_saved_m.max() > 0 else default])
