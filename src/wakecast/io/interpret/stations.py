"""Tells base stations, buoys, beacons and aircraft from ships, by a class field or by their MMSI."""

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints

NO_SHIP = "not a ship's position"
BEACON_ACTIVE_STATUS = 14
BEACON_TEST_STATUS = 15

# A whole cell, in lower case and letters only: a buoy tender and an aircraft carrier are ships.
_NO_SHIP_CLASS = (
    "^(ais)?((base|coast|shore)(station)?|aton|virtualaton|aids?tonavigation|nav(igation(al)?)?aid|buoy|"
    "(standard)?(sar|searchandrescue)?(aircraft|airborne|helicopter)|sart|searchandrescuetrans[a-z]+|"
    "mob|manoverboard[a-z]*|epirb|emergencypirb|[a-z]*beacon|基站|航标|浮标)(position)?(report)?$"
)
# An MMSI holds its country's three digits, the MID.
_FIRST_MID = 201
_LAST_MID = 775


def _mmsi_range(form: str) -> range:
    """The MMSIs of a form as ITU-R M.585 writes it, where x is any digit."""
    first = form.replace("MID", str(_FIRST_MID)).replace("x", "0")
    last = form.replace("MID", str(_LAST_MID)).replace("x", "9")
    return range(int(first), int(last) + 1)


_SHIPS = _mmsi_range("MIDxxxxxx")
_BASE_STATIONS = _mmsi_range("00MIDxxxx")
_AIDS = _mmsi_range("99MIDxxxx")
_AIRCRAFT = _mmsi_range("111MIDxxx")
_BEACONS = [_mmsi_range(form) for form in ("970xxxxxx", "972xxxxxx", "974xxxxxx")]

# Real traffic has a few invalid MMSIs. With more than this, the ids are made up.
_MOST_INVALID_SHARE = 0.2
_MOST_INVALID_IDS = 3
_UNDER_WAY_KN = (2.0, 60.0)
# A fixed station on a corner of this grid may wander through four cells.
_CELL_DEG = 0.003
_MOST_CELLS = 4
_MOST_BOATS_REMEMBERED = 10_000


def is_no_ship_class(classes: pl.Series) -> pl.Series:
    words = classes.cast(pl.String)
    known = words.drop_nulls().unique()
    plain = known.str.to_lowercase().str.replace_all(r"[\W\d_]", "")
    return words.is_in(known.filter(plain.str.contains(_NO_SHIP_CLASS)).to_list()).fill_null(False)


def is_ship_mmsi(ids: Ints) -> Bools:
    return _within(ids, _SHIPS)


def is_beacon_mmsi(ids: pl.Series) -> Bools:
    return _within(ids.cast(pl.Int64, strict=False).fill_null(0).to_numpy(), *_BEACONS)


class Stations:
    """Remembers the boats that use a fixed station's MMSI, which they give away by sailing."""

    def __init__(self) -> None:
        self._boats: list[int] = []

    def among(self, tables: list[pl.DataFrame], surely_mmsis: bool) -> list[int]:
        """The ids in these reports that are no ships. Ids that are no MMSIs say nothing."""
        tables = [table for table in tables if table["mmsi"].dtype == pl.Int64]
        if all(_only_ships(table["mmsi"]) for table in tables):
            return []
        ids = pl.concat([table["mmsi"] for table in tables]).unique().drop_nulls().to_numpy()
        fixed = _within(ids, _BASE_STATIONS, _AIDS)
        others = fixed | _within(ids, _AIRCRAFT, *_BEACONS)
        if not others.any():
            return []
        if not (surely_mmsis or _are_mmsis(ids, others)):
            return _active_beacons(tables)
        if fixed.any():
            reports = pl.concat([table.select("^(mmsi|lat|lon|sog)$") for table in tables], how="diagonal")
            boats = _under_way(reports.filter(pl.col("mmsi").is_in(ids[fixed].tolist())))
            self._boats = list(dict.fromkeys(self._boats + boats))[-_MOST_BOATS_REMEMBERED:]
        return np.setdiff1d(ids[others], self._boats).tolist()


def _within(ids: Ints, *ranges: range) -> Bools:
    return np.any([(ids >= block.start) & (ids < block.stop) for block in ranges], axis=0)


def _only_ships(ids: pl.Series) -> bool:
    return ids.null_count() == len(ids) or bool(is_ship_mmsi(np.array([ids.min(), ids.max()])).all())


def _are_mmsis(ids: Ints, others: Bools) -> bool:
    ships = np.count_nonzero(is_ship_mmsi(ids))
    invalid = np.count_nonzero(~others) - ships
    if not ships:
        # Any register's seven-digit numbers look like base stations.
        return not invalid and not _within(ids, _BASE_STATIONS).all()
    return bool(invalid <= max(_MOST_INVALID_IDS, _MOST_INVALID_SHARE * len(ids)))


def _active_beacons(tables: list[pl.DataFrame]) -> list[int]:
    """A beacon's MMSI with a beacon's status is no chance, whatever the other ids are."""
    with_status = [table for table in tables if "status" in table.columns]
    active = [table["mmsi"].filter(table["status"] == BEACON_ACTIVE_STATUS) for table in with_status]
    return [mmsi for ids in active for mmsi in ids.filter(is_beacon_mmsi(ids)).unique()]


def _under_way(reports: pl.DataFrame) -> list[int]:
    """By their speeds or, if they report none, by their positions."""
    sog = pl.col("sog") if "sog" in reports.columns else pl.lit(None, pl.Float64)
    cells = pl.struct(pl.col("lat", "lon") // _CELL_DEG).n_unique()
    sails = sog.is_between(*_UNDER_WAY_KN).any() | (~(sog > 0).any() & (cells > _MOST_CELLS))
    return reports.group_by("mmsi").agg(sails=sails).filter("sails")["mmsi"].to_list()
