"""How much traffic a model learned from, and how it did."""

from collections import Counter
from dataclasses import dataclass

from wakecast.tracks.tracks import Tracks


@dataclass(frozen=True)
class TrafficSummary:
    start_s: float
    end_s: float
    reports: int
    ships: int
    dropped: dict[str, int]

    @classmethod
    def of(cls, tracks: Tracks) -> TrafficSummary:
        return cls(
            start_s=tracks.period.start_s,
            end_s=tracks.period.end_s,
            reports=len(tracks) - int(tracks.stray.sum()),
            ships=tracks.reports["mmsi"].n_unique(),
            dropped=tracks.dropped,
        )

    def __add__(self, other: TrafficSummary) -> TrafficSummary:
        """With the traffic of other ships."""
        return TrafficSummary(
            start_s=min(self.start_s, other.start_s),
            end_s=max(self.end_s, other.end_s),
            reports=self.reports + other.reports,
            ships=self.ships + other.ships,
            dropped=dict(Counter(self.dropped) + Counter(other.dropped)),
        )


@dataclass(frozen=True)
class TrainingRecord(TrafficSummary):
    """What a model learned from, and how it did on the part kept for validation, if any."""

    seed: int
    validation_cases: int = 0
    validation_error_m: float = 0.0
    validation_dead_reckoning_m: float = 0.0
