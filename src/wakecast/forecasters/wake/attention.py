"""Labels the weights that `wake` gives to past passages."""

import numpy as np

from wakecast.core.arrays import Floats, length
from wakecast.core.attention import NOTHING, PASSAGE, AttentionWeights, ranks
from wakecast.memory.precedents import Precedents


def passage_attention(found: Precedents, shares: Floats) -> AttentionWeights:
    """From each passage's share [case, passage] in the forecast. The rest goes to the item `none`."""

    def after_nothing(values: Floats) -> Floats:
        return np.insert(values.astype(np.float64), 0, np.nan, axis=1)

    rest = (1 - shares.sum(axis=1)).clip(min=0)
    # A ship with a text id has a negative number, which would mean nothing to a reader.
    mmsi = np.where(found.mmsi > 0, found.mmsi, np.nan)
    return AttentionWeights(
        layer="route memory",
        over=PASSAGE,
        weights=np.insert(shares, 0, rest, axis=1)[:, None, None],
        items=[NOTHING, *ranks(shares.shape[1])],
        present=np.insert(np.isfinite(found.mismatch), 0, True, axis=1),
        details={
            "ago_s": after_nothing(found.age_s),
            "other_mmsi": after_nothing(mmsi),
            "distance_m": after_nothing(length(found.offset_m)),
        },
    )
