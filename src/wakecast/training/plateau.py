"""The test of convergence. This file does not need PyTorch.

A run stalls when its best validation score has improved by under 2% over the last quarter of its epochs,
and over at least four. Each stall cuts the learning rate to 0.3 of what it was, and starts the count again.
At the third stall the run has converged: neither more batches nor a lower rate helped.

The rate falls only after a stall. A schedule that falls by the clock would flatten any curve at its end.
"""

import itertools
import math
from collections.abc import Sequence

MIN_GAIN = 0.02
MIN_EPOCHS = 4
STALLS_TO_CONVERGE = 3
RATE_CUT = 0.3

_LAST_SHARE = 0.25


def count_stalls(scores: Sequence[float]) -> int:
    """From the validation scores of the starting weights and of each epoch after them."""
    best = list(itertools.accumulate(scores, min))
    stalls = [0]
    for epoch in range(1, len(best)):
        start = epoch - max(MIN_EPOCHS, math.ceil(_LAST_SHARE * epoch))
        if start >= stalls[-1] and best[start] - best[epoch] <= MIN_GAIN * abs(best[start]):
            stalls.append(epoch)
    return len(stalls) - 1


def has_converged(scores: Sequence[float]) -> bool:
    """A run that never beat its starting weights is stuck, which is not the same."""
    return count_stalls(scores) >= STALLS_TO_CONVERGE and min(scores) < scores[0]
