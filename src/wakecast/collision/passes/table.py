"""Ranked passes as a table, with no more digits than are known."""

from typing import Any

import numpy as np
import polars as pl

from wakecast.collision.colregs import KINDS, gives_way
from wakecast.collision.passes.measuring import Passes
from wakecast.collision.passes.ranking import Ranking
from wakecast.collision.tables import which_ships
from wakecast.core.arrays import Floats
from wakecast.core.geodesy import KNOT_M_S, to_lat_lon
from wakecast.core.schema import numbers, time_column
from wakecast.io.ship_filter import ship_facts
from wakecast.tracks.tracks import Tracks

_SIDES = ("a", "b")
_FINE_STEP_M = 5
_COARSE_STEP_M = 10
_MOST_FINE_UNCERTAINTY_M = 15
# About 10 m.
_DEGREE_DECIMALS = 4


def pass_table(tracks: Tracks, passes: Passes, ranking: Ranking) -> pl.DataFrame:
    order = np.lexsort([passes.time_s, passes.clearance_m / passes.close_m, -ranking.score])
    passes = passes[order]
    ranking = ranking[order]
    kind = ranking.kind
    signs = ranking.signs
    must_give_way = gives_way(kind, passes.velocity_m_s, numbers(tracks.reports, "status")[passes.row])
    step_m = np.where(passes.uncertainty_m <= _MOST_FINE_UNCERTAINTY_M, _FINE_STEP_M, _COARSE_STEP_M)
    sog_a, sog_b = np.round(np.abs(passes.velocity_m_s) / KNOT_M_S).T
    lat, lon = np.round(to_lat_lon(passes.xyz), _DEGREE_DECIMALS)
    table = pl.DataFrame(
        {
            "rank": np.arange(1, len(passes) + 1),
            "mmsi_a": tracks.reports["mmsi"][passes.row[:, 0]],
            "mmsi_b": tracks.reports["mmsi"][passes.row[:, 1]],
            "closest_time": time_column(np.round(passes.time_s)),
            "kind": pl.Series(KINDS)[kind],
            "gives_way": which_ships(must_give_way),
            "clearance_m": _rounded(passes.clearance_m, step_m),
            "uncertainty_m": _rounded(passes.uncertainty_m + step_m / 2, step_m),
            "usual_m": _rounded(ranking.usual_m, _COARSE_STEP_M),
            "closest_m": _rounded(passes.antennas_m, step_m),
            "closing_kn": np.round(passes.closing_m_s / KNOT_M_S),
            "sog_a": sog_a,
            "sog_b": sog_b,
            "size_assumed": which_ships(passes.hulls.is_assumed),
            "possible_collision": signs.of_collision,
            "score": np.round(ranking.score, 1),
            "lat": lat,
            "lon": lon,
        }
    )
    facts = [
        fact.alias(f"{fact.name}_{side}")
        for side in _SIDES
        for fact in ship_facts(table.select(mmsi=f"mmsi_{side}"), tracks.reports)
    ]
    described = table.with_columns(
        *facts, lost_speed=which_ships(signs.lost_speed), fell_silent=which_ships(signs.fell_silent)
    )
    reasons = pl.Series("reason", map(_reason, described.iter_rows(named=True)), pl.String)
    return table.with_columns(reasons, *facts)


def _rounded(metres: Floats, step_m: Floats | int) -> pl.Series:
    return pl.Series(np.round(metres / step_m) * step_m, nan_to_null=True)


def _reason(row: dict[str, Any]) -> str:
    ships = {side: row.get(f"name_{side}") or str(row[f"mmsi_{side}"]) for side in _SIDES}
    ships["both"] = "both ships"

    def about(column: str, sentence: str) -> str:
        if row[column] not in ships:
            return ""
        text = sentence.format(ships[row[column]])
        return text.capitalize() if row[column] == "both" else text

    apart = f"{row['clearance_m']:.0f} ± {row['uncertainty_m']:.0f} m apart"
    if row["clearance_m"] == 0:
        apart = f"within {row['uncertainty_m']:.0f} m"
    sentences = [
        f"The hulls passed {apart}, closing at {row['closing_kn']:.0f} kn.",
        "Too few such passes here to say what is usual."
        if row["usual_m"] is None
        else f"Usual here: {row['usual_m']:.0f} m.",
        about("gives_way", "{} had the duty to give way."),
        about("lost_speed", "{} suddenly lost speed."),
        about("fell_silent", "{} then fell silent."),
        about("size_assumed", "The size of {} is assumed."),
    ]
    return " ".join(filter(None, sentences))
