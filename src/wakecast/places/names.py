"""Names for the places that were found."""

import polars as pl

_LEAST_DECLARATIONS = 2
_LONGEST_DESTINATION = 60
# Many crews give the port that they left too, as in "DKCPH>SEMMA". The last part is where they go.
_ORIGIN = r"^.*[^<]>+\s*"


def names_for(places: pl.DataFrame, visits: pl.DataFrame) -> pl.Series:
    """A different name for each place: "ESBJERG berth 2" where most ships declared that, else "Berth 12"."""
    named = places.select("place", "kind").join(
        _clear_destinations(visits), on="place", how="left", maintain_order="left"
    )
    number = pl.int_range(1, pl.len() + 1).over("destination", "kind")
    is_alone = pl.len().over("destination") == 1
    name = pl.coalesce(
        pl.when(is_alone).then("destination"),
        pl.format("{} {} {}", "destination", "kind", number),
        pl.format("{} {}", pl.col("kind").str.to_titlecase(), number),
    )
    return named.select(name).to_series()


def _clear_destinations(visits: pl.DataFrame) -> pl.DataFrame:
    """For each `place` that has one, the `destination` of most of the visits that declared any."""
    text = pl.col("destination").str.replace(_ORIGIN, "").str.replace_all(r"\s+", " ").str.to_uppercase()
    declared = visits.select("place", text.str.head(_LONGEST_DESTINATION).str.strip_chars())
    counts = declared.filter(pl.col("destination").str.contains(r"\p{L}")).group_by(pl.all()).len()
    is_majority = pl.col("len") > pl.sum("len").over("place") / 2
    return counts.filter(is_majority, pl.col("len") >= _LEAST_DECLARATIONS).drop("len")
