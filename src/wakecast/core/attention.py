"""What a forecaster attends to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wakecast.core.arrays import Bools, Floats, Ints

TIME = "time"
FEATURE = "feature"
NEIGHBOUR = "neighbour"
PASSAGE = "passage"
# The item that takes the weight which no neighbour or passage gets.
NOTHING = "none"


@dataclass(frozen=True)
class AttentionWeights:
    """The weights of one layer of attention, as a forecaster's `attention` gives them.

    Attributes:
        layer: The layer's name.
        over: What its items are: `"time"`, `"feature"`, `"neighbour"` or `"passage"`.
        weights: `[case, head, query, item]`. They add up to 1 over the items.
        items: A label for each item.
        query_s: The step that asks each query, in seconds after the last report. It is negative for a step
            of the past. None if the layer attends once for the whole forecast.
        present: `[case, item]`: False where a case lacks that item. None if no case lacks any.
        details: More columns for the table, each as `[case, item]`, or as `[item]` if all cases share it.
    """

    layer: str
    over: str
    weights: Floats
    items: Sequence[str]
    query_s: Floats | None = None
    present: Bools | None = None
    details: Mapping[str, Floats | Ints] = field(default_factory=dict)


def ranks(count: int) -> list[str]:
    """The labels of neighbours or passages, from the nearest."""
    return [str(rank + 1) for rank in range(count)]
