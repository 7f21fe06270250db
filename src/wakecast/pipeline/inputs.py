"""Gives a forecaster what it `needs` beyond each ship's own past, alike in training and in use."""

from collections.abc import Sequence
from dataclasses import replace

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
        self.needs = needs
        self.timing = needs.timing or timing
        self.tracks = tracks
        if recent is None and needs.passages:
            recent = Passages.from_tracks(tracks, self.timing.horizon_s)
        self.recent = recent
        self.memories = [memory for memory in (*stored, recent) if memory is not None]
        self._neighbours = NeighbourIndex(tracks) if needs.neighbours else None

    def add(self, history: History, cases: Cases) -> History:
        """The history of these cases, with all that the forecaster needs."""
        needs = self.needs
        if history.timing != self.timing:
            history = build_history(self.tracks, cases.row, self.timing)
        if needs.fixes:
            history = replace(history, past_fixes=build_past_fixes(self.tracks, cases.row, history))
        if self._neighbours:
            history = replace(
                history, neighbours=self._neighbours.fixes(cases, needs.neighbours, self.timing)
            )
        return recall(self.memories, history, cases.cutoff_s, needs.passages, needs.matching)

    def examples(self, rows: Ints, until_s: float = np.inf) -> Examples:
        """Cases cut off at the given reports, with the truth that was known before `until_s`."""
        tracks = self.tracks
        leads_s = self.timing.leads_s
        history = self.add(build_history(tracks, rows, self.timing), Cases(rows, tracks.time_s[rows]))
        truth_m = build_truth(tracks, rows, history.frames, leads_s, until_s)
        true_fixes = None
        if self.needs.fixes:
            true_fixes = build_fixes(tracks, rows, history.frames, truth_m, leads_s, until_s)
        return Examples(history, truth_m, tracks.track[rows], true_fixes)
