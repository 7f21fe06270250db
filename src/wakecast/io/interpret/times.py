"""A column of times, however it is typed or spelled, as UTC."""

import re
import zoneinfo
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from wakecast.core.errors import InputError, SettingError, first_line
from wakecast.core.schema import TIME
from wakecast.core.zones import fixed_offset
from wakecast.io.layout import Layout

_CLOCKS = (
    "%H:%M:%S%.f",
    "%H:%M:%S%.f%#z",
    "%H:%M:%S%.f %#z",
    "%H:%M",
    "%H:%M%#z",
    "%I:%M:%S %p",
    "%I:%M %p",
    "%H%M%S%.f",
)
# Each date format with the shape that it must have, or "%Y" would take the year 24 from "1/2/24".
_DATES = {
    "%Y-%m-%d": r"^\d{4}-",
    "%Y/%m/%d": r"^\d{4}/",
    "%Y.%m.%d": r"^\d{4}\.",
    "%Y%m%d": r"^\d{8} ",
    "%d.%m.%Y": r"^\d\d?\.\d\d?\.\d{4} ",
    "%d %B %Y": r"^\d\d? [A-Za-z]+ \d{4} ",
    "%d-%b-%Y": r"^\d\d?-[A-Za-z]{3}-\d{4} ",
    "%B %d, %Y": r"^[A-Za-z]+ \d\d?, \d{4} ",
}
# The commonest spelling needs no search.
_PLAIN_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}$"
_PLAIN_ISO_FORMAT = "%Y-%m-%dT%H:%M:%S"
_EITHER_ORDER = r"^(\d\d?)/(\d\d?)/\d{4} "
_RESPELLINGS = {
    r"(\d)[Tt_](\d)": "$1 $2",
    r"^(\d{8})(\d{6})$": "$1 $2",
    r"^(\d{4})年(\d+)月(\d+)日\s*": "$1-$2-$3 ",
    r"^(\d\d?)-(\d\d?)-(\d{4}) ": "$1/$2/$3 ",
    r"([+-]\d{4}) [A-Z]+$": "$1",
    r" ?(UTC|GMT|[Zz])$": "+0000",
}
# The years 1990 to 2100, which no two units of an epoch share.
_EPOCH_RANGE_S = (631_152_000, 4_102_444_800)
_EPOCH_UNITS_PER_S = (1, 1e3, 1e6, 1e9)
_MONTHS = 12
_TENTHS_PER_DAY = 864_000
_MICROSECONDS_PER_TENTH = 100_000
_SPREADSHEET_EPOCH_DAYS = 25_569
_SPREADSHEET_SERIAL = r"[3-7]\d{4}([.,]\d+)?"


@dataclass
class TimeReader:
    """Reads one table's times, batch by batch."""

    layout: Layout
    format: str | None
    zone: str | None
    all_times: Callable[[], pl.Series]  # of the whole table, for when a batch cannot tell day from month
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.zone and fixed_offset(self.zone) is None and self.zone not in zoneinfo.available_timezones():
            raise SettingError(f"unknown time zone {self.zone!r}: give one such as Asia/Shanghai or +08:00")

    def read(self, times: pl.Series) -> pl.Series:
        """Those that cannot be read become null."""
        if times.dtype == TIME:
            return times
        if isinstance(times.dtype, pl.Datetime):
            utc = times.dt.convert_time_zone("UTC") if times.dtype.time_zone else self._localised(times)
            return utc.cast(TIME)
        if times.dtype.is_numeric() and not self.format:
            epochs = _from_epoch(times)
            if epochs.count():
                return epochs
        # A day of reports has far fewer different times than rows.
        times = times.cast(pl.String)
        spellings = times.drop_nulls().unique(maintain_order=True)
        if self.format == "excel":
            parsed = self._from_excel(spellings.str.strip_chars())
        elif self.format:
            parsed = self._from_format(spellings.str.strip_chars())
        elif len(spellings) and spellings.str.contains(_PLAIN_ISO).all():
            parsed = self._strptime(spellings, _PLAIN_ISO_FORMAT).cast(TIME)
        else:
            parsed = self._from_text(_respelled(spellings))
        return times.replace_strict(spellings, parsed, default=None, return_dtype=TIME)

    def _from_format(self, text: pl.Series) -> pl.Series:
        assert self.format
        try:
            times = self._strptime(text, self.format.replace(".%f", "%.f"))
        except pl.exceptions.PolarsError as error:
            raise SettingError(
                f"the time format {self.format!r} cannot be used: {first_line(error)}"
            ) from None
        # A format that says only whether the day or the month is first is enough, whatever the clock's form.
        if times.has_nulls() and re.match(r"%d\W%m|%m\W%d", self.format):
            self.day_first = self.format.startswith("%d")
            respelled = _respelled(text)
            others = respelled.set(~respelled.str.contains(_EITHER_ORDER), None)
            times = times.cast(TIME).fill_null(self._from_text(others))
        return times

    def _from_excel(self, text: pl.Series) -> pl.Series:
        days = text.str.replace(",", ".").cast(pl.Float64, strict=False) - _SPREADSHEET_EPOCH_DAYS
        # A count of days is not precise beyond a tenth of a second.
        tenths = (days * _TENTHS_PER_DAY).round().cast(pl.Int64, strict=False)
        return self._localised((tenths * _MICROSECONDS_PER_TENTH).cast(pl.Datetime("us")))

    def _from_text(self, text: pl.Series) -> pl.Series:
        times = _from_epoch(text.str.replace(",", ".").cast(pl.Float64, strict=False))
        dates = dict(_DATES)
        if text.str.contains(_EITHER_ORDER).any():
            dates["%d/%m/%Y" if self._is_day_first(text) else "%m/%d/%Y"] = _EITHER_ORDER
        for date, shape in dates.items():
            if not times.has_nulls():
                break
            fits = text.str.contains(shape)
            for clock in _CLOCKS:
                unread = (fits & times.is_null()).arg_true()
                if unread.is_empty():
                    break
                times = times.scatter(unread, self._strptime(text[unread], f"{date} {clock}"))
        return times

    def _strptime(self, text: pl.Series, form: str) -> pl.Series:
        times = text.str.to_datetime(form, time_unit="us", strict=False)
        return times.cast(TIME) if "z" in form or not times.count() else self._localised(times)

    def _is_day_first(self, text: pl.Series) -> bool:
        if self.day_first is None:
            self.day_first = _shows_day_first(text)
        if self.day_first is None:
            self.day_first = _settle_day_first(_respelled(self.all_times()))
        self.layout.assume(f"dates are {'day' if self.day_first else 'month'}-first")
        return self.day_first

    def _localised(self, naive: pl.Series) -> pl.Series:
        """An hour that daylight saving skips or repeats becomes null, since nothing tells which it was."""
        self.layout.assume(f"times with no zone are {self.zone or 'UTC'}")
        if self.zone is None:
            return naive.dt.replace_time_zone("UTC")
        offset = fixed_offset(self.zone)
        if offset is not None:
            return (naive - offset).dt.replace_time_zone("UTC")
        local = naive.dt.replace_time_zone(self.zone, ambiguous="null", non_existent="null")
        return local.dt.convert_time_zone("UTC")


def trial_times(raw: pl.Series, time_format: str | None, zone: str | None) -> pl.Series:
    """To see whether a column holds times at all. Whichever order of day and month reads more is taken."""

    def read(day_first: bool) -> pl.Series:
        return TimeReader(Layout(""), time_format, zone, all_times=pl.Series, day_first=day_first).read(raw)

    times = read(day_first=True)
    if raw.dtype == pl.String and times.count() < raw.count():
        return max(times, read(day_first=False), key=pl.Series.count)
    return times


def format_advice(unread: str) -> str:
    """The option that may read a time that was not understood."""
    if re.fullmatch(_SPREADSHEET_SERIAL, unread.strip()):
        return "give --time-format excel, if it is a spreadsheet's count of days"
    return "give --time-format, with codes such as '%d.%m.%y %H:%M'"


def whole_times(raw: pl.DataFrame) -> pl.Series:
    """The times, joined to the dates where those have a column of their own."""
    if "date" not in raw.columns or raw["time"].dtype not in (pl.String, pl.Time):
        return raw["time"]
    # A spreadsheet gives a bare time of day a date in 1899, and a bare date a time at midnight.
    time = pl.col("time").cast(pl.String).str.strip_chars().str.replace(r"^1899-12-3\d ", "")
    date = pl.col("date").cast(pl.String).str.strip_chars().str.replace(r"[ T]00:00:00.*$", "")
    return raw.select(
        pl.when(time.str.contains(r"^(\d\d?:\d\d|\d{6}$)")).then(date + " " + time).otherwise(time)
    ).to_series()


def _shows_day_first(text: pl.Series) -> bool | None:
    """True for day-first, False for month-first, None if the dates allow both or neither."""
    first, second = _date_parts(text)
    first_is_day = (first > _MONTHS).any()
    second_is_day = (second > _MONTHS).any()
    return None if first_is_day == second_is_day else first_is_day


def _settle_day_first(all_times: pl.Series) -> bool:
    day_first = _shows_day_first(all_times)
    if day_first is not None:
        return day_first
    first, second = _date_parts(all_times)
    ambiguous = all_times.filter(first != second)
    if len(ambiguous):
        fix = "give --time-format '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'"
        raise InputError(f"the time {ambiguous[0]!r} could be day-first or month-first: {fix}")
    return True  # Every date is the same in either order.


def _date_parts(text: pl.Series) -> list[pl.Series]:
    """The two numbers before the year."""
    return text.str.extract_groups(_EITHER_ORDER).struct.unnest().cast(pl.Int64).get_columns()


def _respelled(text: pl.Series) -> pl.Series:
    spelled = pl.first().str.strip_chars()
    for pattern, replacement in _RESPELLINGS.items():
        spelled = spelled.str.replace(pattern, replacement)
    return text.to_frame().select(spelled).to_series()


def _from_epoch(numbers: pl.Series) -> pl.Series:
    epoch = pl.first().cast(pl.Float64)
    in_units = [
        pl.when((epoch / per_s).is_between(*_EPOCH_RANGE_S)).then(epoch * (1e6 / per_s))
        for per_s in _EPOCH_UNITS_PER_S
    ]
    return numbers.to_frame().select(pl.coalesce(in_units).round().cast(pl.Int64).cast(TIME)).to_series()
