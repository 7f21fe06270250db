"""The places that were found, as text for the terminal."""

import polars as pl

from wakecast.report.tables import Table, with_hidden_count

_LONGEST_STAY_IN_MINUTES = 90
_MINUTES_PER_HOUR = 60


def place_list(places: pl.DataFrame, max_rows: int, is_written: bool) -> Table:
    """The busiest places of `find_places`."""
    shown = places.head(max_rows)
    rows = [
        [
            place["name"],
            place["kind"],
            f"{place['visits']:,}",
            f"{place['ships']:,}",
            _format_stay(place["usual_stay_min"]),
            place["usual_type"] or "",
            f"{place['lat']:.4f}, {place['lon']:.4f}",
        ]
        for place in shown.iter_rows(named=True)
    ]
    berth_count = (places["kind"] == "berth").sum()
    advice = "" if is_written else " For their outlines, add -o FILE.geojson."
    return Table(
        title=f"Berths: {berth_count:,}. Anchorages: {len(places) - berth_count:,}.",
        header=["name", "kind", "visits", "ships", "usual stay", "usual type", "latitude, longitude"],
        rows=rows,
        note=with_hidden_count(f"The busiest come first.{advice}", len(places) - len(shown)),
    )


def _format_stay(stay_min: float) -> str:
    if stay_min <= _LONGEST_STAY_IN_MINUTES:
        return f"{stay_min:.0f} min"
    return f"{stay_min / _MINUTES_PER_HOUR:.1f} h"
