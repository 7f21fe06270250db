"""Gives a forecaster what it `needs` beyond each ship's own past, alike in training and in use."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from wakecast.core.arrays import Ints
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.protocol import Needs
from wakecast.memory.passages import Passages
from wakecast.memory.recall import recall
from wakecast.tracks.neighbours import NeighbourIndex
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_fixes, build_history, build_past_fixes, build_truth


class InputBuilder:
    def __init__(
        self,
        needs: Needs,
        timing: Timing,
        tracks: Tracks,
        stored: Sequence[Passages | None] = (),
        recent: Passages | None = None,
    ) -> None:
        """Beside the `stored` memories, `tracks` are one too: `recent`, if that is at hand already."""
        self.needs, self.timing, self.tracks = needs, needs.timing or timing, tracks
        self.recent = recent or (
            Passages.from_tracks(tracks, self.timing.horizon_s) if needs.passages else None
        )
        self.memories = [memory for memory in (*stored, self.recent) if memory is not None]
        self.nearby = NeighbourIndex(tracks) if self.needs.neighbours else None

    def add(self, history: History, cases: Cases) -> History:
        if history.timing != self.timing:
            history = build_history(self.tracks, cases.row, self.timing)
        if self.needs.fixes:
            history = dataclasses.replace(
                history, past_fixes=build_past_fixes(self.tracks, cases.row, history)
            )
        if self.nearby:
            history = dataclasses.replace(
                history, neighbours=self.nearby.fixes(cases, self.needs.neighbours, self.timing)
            )
        return recall(self.memories, history, cases.cutoff_s, self.needs.passages, self.needs.matching)

    def examples(self, rows: Ints, until_s: float = np.inf) -> Examples:
        """Cases cut off at the given reports, with the truth that was known before `until_s`."""
        history = self.add(
            build_history(self.tracks, rows, self.timing), Cases(rows, self.tracks.time_s[rows])
        )
        truth_m, fixes = build_truth(self.tracks, rows, history.frames, self.timing.leads_s, until_s), None
        if self.needs.fixes:
            fixes = build_fixes(self.tracks, rows, history.frames, truth_m, self.timing.leads_s, until_s)
        return Examples(history, truth_m, self.tracks.track[rows], fixes)
