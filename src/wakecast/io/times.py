"""A column of times, however it is typed or spelled, as UTC."""

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import TIME

_CLOCKS = ("%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%H:%M:%S%.f %#z", "%H:%M", "%H:%M%#z", "%I:%M:%S %p", "%I:%M %p")
# Each date format with the shape that it must have, or "%Y" would take the year 24 from "1/2/24".
_DATES = {
    "%Y-%m-%d": r"^\d{4}-",
    "%Y/%m/%d": r"^\d{4}/",
    "%d.%m.%Y": r"^\d\d?\.\d\d?\.\d{4} ",
    "%d %b %Y": r"^\d\d? [A-Za-z]{3} \d{4} ",
    "%d-%b-%Y": r"^\d\d?-[A-Za-z]{3}-\d{4} ",
    "%b %d, %Y": r"^[A-Za-z]{3} \d\d?, \d{4} ",
}
_SLASHED = r"^\d\d?/\d\d?/\d{4} "
# The years 1990 to 2100, which no two units of an epoch share.
_EPOCH_RANGE_S = (631_152_000, 4_102_444_800)


def to_utc(times: pl.Series) -> pl.Series:
    """Times with no zone are UTC. Those that cannot be read become null."""
    if times.dtype == TIME:
        return times
    if isinstance(times.dtype, pl.Datetime):
        zoned = (
            times.dt.convert_time_zone("UTC") if times.dtype.time_zone else times.dt.replace_time_zone("UTC")
        )
        return zoned.cast(TIME)
    if times.dtype.is_numeric():
        return _from_epoch(times.cast(pl.Float64))
    # A day of reports has far fewer different times than rows.
    times = times.cast(pl.String)
    spellings = times.drop_nulls().unique(maintain_order=True)
    return times.replace_strict(spellings, _from_text(spellings), default=None, return_dtype=TIME)


def _from_epoch(numbers: pl.Series) -> pl.Series:
    epoch = pl.first()
    in_units = [
        pl.when((epoch / per_s).is_between(*_EPOCH_RANGE_S)).then(epoch * (1e6 / per_s))
        for per_s in (1, 1e3, 1e6, 1e9)
    ]
    return numbers.to_frame().select(pl.coalesce(in_units).round().cast(pl.Int64).cast(TIME)).to_series()


def _from_text(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars().str.replace(r"(\d)[Tt](\d)", "$1 $2").str.replace(r" ?(UTC|GMT|[Zz])$", "")
    times = _from_epoch(text.cast(pl.Float64, strict=False))
    for date_format, shape in _DATES.items():
        times = times.fill_null(_parse(text, date_format, shape))
    day_first, month_first = _parse(text, "%d/%m/%Y", _SLASHED), _parse(text, "%m/%d/%Y", _SLASHED)
    only_day, only_month = (
        (day_first.is_not_null() & month_first.is_null()),
        (month_first.is_not_null() & day_first.is_null()),
    )
    if (
        only_day.any() == only_month.any()
        and (unclear := text.filter(day_first.ne_missing(month_first))).len()
    ):
        raise InputError(
            f"the time {unclear[0]!r} could be day-first or month-first: save dates as 2024-01-31"
        )
    return times.fill_null(day_first if only_day.any() else month_first)


def _parse(text: pl.Series, date_format: str, shape: str) -> pl.Series:
    times = pl.Series(dtype=TIME).extend_constant(None, len(text))
    fits = text.str.contains(shape)
    for clock in _CLOCKS:
        if (todo := (fits & times.is_null()).arg_true()).len():
            parsed = text[todo].str.to_datetime(
                f"{date_format} {clock}", time_unit="us", time_zone="UTC", strict=False
            )
            times = times.scatter(todo, parsed)
    return times
