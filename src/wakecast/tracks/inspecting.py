"""What a source holds, and what would become of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.clock import Duration, Moment, spell_moment, to_datetime
from wakecast.core.display import Drawable
from wakecast.core.errors import TooLittleDataError, spell_counts
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import STATES
from wakecast.core.schema import REQUIRED, join_reports, numbers
from wakecast.io.layout import Columns, Layout, Scale
from wakecast.io.selection import Box, Ships
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, apply_reading_options, tracks_of
from wakecast.tracks.rates import LONG_GAP_S, is_mostly_sparse, max_age_for_s, usual_gap_s
from wakecast.tracks.tracks import Tracks

_NAME_WIDTH = 12
_SAID_IN_HOURS_S = 2 * 3600
# A smaller share would be shown as 0%.
_MIN_SHOWN_SHARE = 0.005


@dataclass(frozen=True, repr=False)
class Inspection(Drawable):
    """What `inspect` found. Print it for a summary. In a notebook it shows a map.

    Attributes:
        layouts: For each table that was read: its format, its columns, and what was assumed about it.
        skipped: How many records were not a ship's position, by reason.
        reports: The reports before cleaning.
        tracks: The reports after cleaning.

    Example:
        >>> inspection = wakecast.inspect(wakecast.sample_reports(), end="2020-12-02")
        >>> inspection.facts()["ships"]
    """

    layouts: list[Layout]
    skipped: dict[str, int]
    reports: pl.DataFrame
    tracks: Tracks

    def __repr__(self) -> str:
        return "\n".join(f"{name:{_NAME_WIDTH}}{text}" for name, text in self.facts().items())

    def facts(self) -> dict[str, str]:
        """Describe the source in words.

        Returns:
            A line of text for each topic, such as `format`, `ships` and `period`. A topic is left out if
                there is nothing to say about it.
        """
        facts = self._layout_facts() | self._report_facts() | self._track_facts()
        return {name: text for name, text in facts.items() if text}

    def figures(self) -> dict[str, Any]:
        """Describe the source in numbers, for programs.

        Returns:
            The keys `layouts, reports, skipped, dropped, ships, tracks`. If there are tracks, also
                `period, outside_period, bbox, gaps_s, sparse, motion`. `sparse` has the `ships` that are
                heard rarely, their usual `gap_s`, and the `max_age_s` that is chosen for them, or is None.
        """
        tracks = self.tracks
        table = tracks.table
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
        is_outside_period = (tracks.time_s < tracks.period.start_s) | (tracks.time_s > tracks.period.end_s)
        state_shares = np.bincount(tracks.state, minlength=len(STATES)) / len(tracks)
        return figures | {
            "period": [to_datetime(moment_s) for moment_s in tracks.period],
            "outside_period": int(is_outside_period.sum()),
            "bbox": _bounding_box(table),
            "gaps_s": _usual_gaps_s(tracks),
            "sparse": _sparse_figures(tracks),
            "motion": dict(zip(STATES, state_shares.tolist(), strict=True)),
        }

    def _layout_facts(self) -> dict[str, str]:
        formats = "; ".join(dict.fromkeys(layout.format for layout in self.layouts))
        if len(self.layouts) > 1:
            formats += f" ({len(self.layouts)} tables)"
        columns = []
        assumptions = []
        for layout in self.layouts:
            for field, column in layout.columns.items():
                columns.append(field if column == field else f"{field} = {column}")
            assumptions += list(layout.assumed)
        return {
            "format": formats,
            "columns": ", ".join(dict.fromkeys(columns)),
            "assumed": "; ".join(dict.fromkeys(assumptions)),
        }

    def _report_facts(self) -> dict[str, str]:
        reports = self.reports
        optional = [name for name in reports.columns if name not in REQUIRED]
        return {
            "skipped": spell_counts(self.skipped),
            "reports": f"{len(reports):,}",
            "filled": ", ".join(f"{name} {reports[name].count() / len(reports):.0%}" for name in optional),
            "would drop": spell_counts(self.tracks.dropped) or "nothing",
        }

    def _track_facts(self) -> dict[str, str]:
        figures = self.figures()
        if not figures["tracks"]:
            return {}
        edges = ",".join(f"{edge:.3f}" for edge in figures["bbox"])
        states = [
            f"{state} {share:.0%}" for state, share in figures["motion"].items() if share >= _MIN_SHOWN_SHARE
        ]
        sampling = ""
        if figures["gaps_s"]:
            median_s, longer_s = figures["gaps_s"]
            sampling = (
                f"every {_say_gap(median_s)} from a moving ship; nine in ten within {_say_gap(longer_s)}"
            )
        return {
            "ships": f"{figures['ships']:,}, in {figures['tracks']:,} tracks",
            "period": " to ".join(spell_moment(moment.timestamp()) for moment in figures["period"]),
            "odd times": spell_counts({"far outside that period": figures["outside_period"]}),
            "area": f"{edges} (west, south, east, north)",
            "sampling": sampling,
            **self._sparse_facts(figures),
            "motion": ", ".join(states),
        }

    def _sparse_facts(self, figures: dict[str, Any]) -> dict[str, str]:
        sparse = figures["sparse"]
        if sparse is None:
            return {}
        tracks = self.tracks
        choices = [f"forecast them for about {_say_gap(sparse['max_age_s'])} after a report"]
        if tracks.cleaning.fit_gap:
            choices.insert(0, "keep their tracks whole")
        if is_mostly_sparse(tracks):
            choices.append("do not tune wake on them")
        ships = f"{sparse['ships']:,} of {figures['ships']:,} ships"
        return {
            "sparse": f"{ships} are heard rarely, about every {_say_gap(sparse['gap_s'])}",
            "chosen": "; ".join(choices),
        }


def inspect(
    source: Reports,
    *,
    max_gap: Duration | None = None,
    bbox: Box | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    columns: Columns | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    scale: Scale | None = None,
    encoding: str | None = None,
) -> Inspection:
    """Read and clean a source, to see what it holds, what was assumed and what would be dropped.

    Args:
        source: Files, a dataframe, a prepared file, or `Tracks`. Tracks are cleaned again only if you
            filter them or give another `max_gap`.
        max_gap: A longer silence ends a track, as for `clean`.
        bbox: Keep the reports inside west, south, east, north.
        start: Keep the reports from this time on.
        end: Keep the reports before this time.
        mmsi: Keep the reports of these ships.
        ship_type: Keep the ships of these types, such as `"cargo,tanker"`, or of these AIS type codes.
        min_length: Keep the ships that are at least this many metres long.
        columns: Which column holds which field, as for `read`.
        time_format: The format of the times, as for `read`.
        time_zone: The zone of times that name none, as for `read`.
        scale: Factors for columns in other units, as for `read`.
        encoding: The encoding of text files, as for `read`.

    Returns:
        The findings. Print them, or use `facts()` and `figures()`.

    Raises:
        InputError: The source cannot be read.
        TooLittleDataError: It has no report, or none passes the filters.

    Example:
        >>> print(wakecast.inspect(wakecast.sample_reports(), end="2020-12-02"))
    """
    ship_filter = ShipFilter.parse(ship_type, min_length)
    source, rules = apply_reading_options(
        source,
        Cleaning.parse(max_gap),
        bbox=bbox,
        start=start,
        end=end,
        mmsi=mmsi,
        columns=columns,
        time_format=time_format,
        time_zone=time_zone,
        scale=scale,
        encoding=encoding,
    )
    if isinstance(source, Tracks):
        tracks = source.select(ship_filter.passes(source.reports))
        return Inspection(layouts=[], skipped={}, reports=_as_reported(tracks), tracks=tracks)
    reports = join_reports(list(source))
    if reports.is_empty():
        raise TooLittleDataError("there is no report")
    reports = reports.filter(ship_filter.passes(reports))
    tracks = tracks_of(source, reports, rules, allow_empty=True)
    return Inspection(layouts=source.layouts, skipped=dict(source.skipped), reports=reports, tracks=tracks)


def _as_reported(tracks: Tracks) -> pl.DataFrame:
    """The reports of tracks, without the columns and values that cleaning added."""
    reports = tracks.reports.with_columns(
        sog=pl.when(pl.Series(~tracks.derived_sog)).then("sog"),
        cog=pl.when(pl.Series(~tracks.derived_cog)).then("cog"),
    )
    return join_reports([reports])


def _bounding_box(table: pl.DataFrame) -> list[float]:
    """West, south, east, north. It leaves out the widest empty stretch of longitude, wherever that is."""
    lat = numbers(table, "lat")
    lon = np.sort(numbers(table, "lon"))
    east_index = np.argmax(np.diff(lon, append=lon[0] + 360))
    west_index = (east_index + 1) % len(lon)
    edges = [wrap_180(lon[west_index]), lat.min(), lon[east_index], lat.max()]
    return [float(edge) for edge in edges]


def _sparse_figures(tracks: Tracks) -> dict[str, float] | None:
    """Of the ships that were heard rarely at most of their reports: their number, and two medians."""
    gap_s = usual_gap_s(tracks, np.arange(len(tracks)))
    ships = (
        pl.DataFrame({"mmsi": tracks.mmsi, "gap_s": gap_s})
        .group_by("mmsi")
        .agg(pl.col("gap_s").quantile(0.5, "higher"))
        .filter(pl.col("gap_s") > 0)
    )
    if ships.is_empty():
        return None
    median_s = float(np.median(numbers(ships, "gap_s")))
    return {"ships": len(ships), "gap_s": median_s, "max_age_s": float(max_age_for_s(median_s))}


def _say_gap(gap_s: float) -> str:
    if gap_s < LONG_GAP_S:
        return f"{gap_s:.0f} s"
    return f"{gap_s / 60:.0f} min" if gap_s < _SAID_IN_HOURS_S else f"{gap_s / 3600:.2g} h"


def _usual_gaps_s(tracks: Tracks) -> list[float] | None:
    """The median and the 90th percentile of the time between a moving ship's reports."""
    is_same_track = np.diff(tracks.track) == 0
    gaps_s = np.diff(tracks.time_s)[is_same_track & tracks.moving[1:]]
    if not len(gaps_s):
        return None
    return np.quantile(gaps_s, [0.5, 0.9]).tolist()
