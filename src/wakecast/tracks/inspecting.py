"""What a source holds, and what would become of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.clock import Duration, spell_moment, to_datetime
from wakecast.core.display import Drawable
from wakecast.core.errors import TooLittleDataError, spell_counts
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import STATES
from wakecast.core.schema import REQUIRED, join_reports, numbers
from wakecast.io.layout import Layout
from wakecast.io.reading import Reader, ReportSource
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import tracks_of
from wakecast.tracks.tracks import Tracks


@dataclass(frozen=True, repr=False)
class Inspection(Drawable):
    layouts: list[Layout]  # one per table read
    skipped: dict[str, int]  # on reading, as no ship's position
    reports: pl.DataFrame
    tracks: Tracks

    def __repr__(self) -> str:
        return "\n".join(f"{name:12}{text}" for name, text in self.facts().items())

    def facts(self) -> dict[str, str]:
        """Everything in words; empty where there is nothing to say."""
        reports, renamed = self.reports, []
        for layout in self.layouts:
            renamed += [name if own == name else f"{name} = {own}" for name, own in layout.columns.items()]
        known = {
            name: reports[name].count() / len(reports) for name in reports.columns if name not in REQUIRED
        }
        facts = {
            "format": "; ".join(dict.fromkeys(layout.format for layout in self.layouts))
            + f" ({len(self.layouts)} tables)" * (len(self.layouts) > 1),
            "columns": ", ".join(dict.fromkeys(renamed)),
            "assumed": "; ".join(dict.fromkeys(fact for layout in self.layouts for fact in layout.assumed)),
            "skipped": spell_counts(self.skipped),
            "reports": f"{len(reports):,}",
            "filled": ", ".join(f"{name} {share:.0%}" for name, share in known.items()),
            "would drop": spell_counts(self.tracks.dropped) or "nothing",
        }
        return {name: text for name, text in (facts | self._of_tracks()).items() if text}

    def figures(self) -> dict[str, Any]:
        """The same as numbers, for programs."""
        tracks, table = self.tracks, self.tracks.table
        figures = {
            "layouts": [vars(layout) for layout in self.layouts],
            "reports": len(self.reports),
            "skipped": self.skipped,
            "dropped": tracks.dropped,
            "ships": table["mmsi"].n_unique(),
            "tracks": table["track"].n_unique(),
        }
        if table.is_empty():
            return figures
        lat, lon = numbers(table, "lat"), np.sort(numbers(table, "lon"))
        # The box leaves out the widest stretch of longitude with no report, which need not be at 180 degrees.
        east = np.argmax(np.diff(lon, append=lon[0] + 360))
        gaps_s = np.diff(tracks.time_s)[(np.diff(tracks.track) == 0) & tracks.moving[1:]]
        shares = np.bincount(tracks.state, minlength=len(STATES)) / len(tracks)
        return figures | {
            "period": [to_datetime(end_s) for end_s in tracks.period],
            "outside_period": int((tracks.time_s != tracks.time_s.clip(*tracks.period)).sum()),
            "bbox": np.array(
                [wrap_180(lon[(east + 1) % len(lon)]), lat.min(), lon[east], lat.max()]
            ).tolist(),
            "gaps_s": np.quantile(gaps_s, [0.5, 0.9]).tolist() if len(gaps_s) else None,
            "motion": dict(zip(STATES, shares.tolist(), strict=True)),
        }

    def _of_tracks(self) -> dict[str, str]:
        if not (found := self.figures())["tracks"]:
            return {}
        sampling = "every {:.0f} s from a moving ship; nine in ten within {:.0f} s"
        return {
            "ships": f"{found['ships']:,}, in {found['tracks']:,} tracks",
            "period": " to ".join(spell_moment(moment.timestamp()) for moment in found["period"]),
            "odd times": spell_counts({"far outside that period": found["outside_period"]}),
            "area": f"{','.join(f'{edge:.3f}' for edge in found['bbox'])} (west, south, east, north)",
            "sampling": sampling.format(*found["gaps_s"]) if found["gaps_s"] else "",
            "motion": ", ".join(
                f"{state} {share:.0%}" for state, share in found["motion"].items() if share >= 0.005
            ),
        }


def inspect(source: ReportSource, *, max_gap: Duration | None = None, **reading: Any) -> Inspection:
    """Read and clean a source, to see its layout and what was assumed. Other keywords are those of `read`."""
    reader = Reader(source, **reading)
    if (reports := join_reports(list(reader))).is_empty():
        raise TooLittleDataError("there is no report")
    return Inspection(
        reader.layouts,
        dict(reader.skipped),
        reports,
        tracks_of(reader, reports, Cleaning.parse(max_gap), allow_empty=True),
    )
