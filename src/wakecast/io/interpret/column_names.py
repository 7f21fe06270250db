"""Finds the report columns by what their names mean, in English or Chinese."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping, Sequence

from wakecast.core.errors import InputError
from wakecast.core.geodesy import KNOT_M_S
from wakecast.io.layout import Hints

# Where a table has several names for a column, the earliest here wins, and then the one with fewest affixes.
_NAMES = {
    "mmsi": "mmsi ssvid userid 水上移动业务标识码 九位码 "
    "shipid vesselid boatid craftid 船舶编号 船舶识别码 vessel ship trackid trajid id",
    "time": "toa rxuxtime basedatetime datetime timeutc timestamp time 日期时间 时间戳 时间 "
    "dtpos tspos tstamp ts epoch utc lastdyn lastseen createdat dt t",
    "date": "date day 日期",
    "lat": "latitude lat 纬度 緯度 y",
    "lon": "longitude lon lng long 经度 經度 x",
    "sog": "sog speedoverground speed spd 航速 速度 船速",
    "cog": "cog courseoverground course 航向 航迹向 direction",
    "heading": "heading hdg 船首向 船艏向 艏向 首向",
    "vessel_type": "vesseltype shiptype shipandcargotype typeofship 船舶类型 船型 类型",
    "length": "length loa 船长 长度",
    "width": "width beam breadth 船宽 宽度",
    "status": "navigationalstatus navigationstatus navstatus navistatus navstat status 航行状态 状态",
    "name": "vesselname shipname 船名 船舶名称 name",
    # These only help to make the others.
    "geometry": "geometry geom wkt",
    "message": "messagetype messageid msgtype msgid aistype",
    "station": "typeofmobile",
    "class": "mobiletype stationtype stationclass targettype targetclass transceiverclass transponderclass "
    "class category kind",
    "type": "type",  # of the ship, the station or the message
    **{side: f"to{side} dimensionto{side} dim{side}" for side in ("bow", "stern", "port", "starboard")},
}
# The columns in which a word may say that a station is no ship.
CLASS_COLUMNS = ("station", "class", "type", "message", "vessel_type")
_PREFIXES = (
    "ship vessel boat source src ais position pos gps dr true current last updated? recorded record "
    "report(?:ed)? receiv(?:ed|e) rcv rx message msg local utc unix "
    "static voyage location movement fix tagblock 数据 船舶 对地 当前 更新 接收 定位 记录 报位 北京"
)
# What a value in each unit is multiplied by.
_UNITS = {
    "sog": {"mph": 1609.344 / 1852}
    | dict.fromkeys(("ms", "mps", "meterspersecond", "metrespersecond", "米秒"), 1 / KNOT_M_S)
    | dict.fromkeys(("kmh", "kph", "kmph", "公里小时", "千米时"), 1 / 1.852),
    **dict.fromkeys(("lat", "lon", "cog", "heading"), dict.fromkeys(("rad", "radians"), 180 / math.pi)),
    **dict.fromkeys(("length", "width"), dict.fromkeys(("ft", "feet"), 0.3048)),
}
_SUFFIXES = (
    r"degrees? deg dd decimal wgs84 n e t true knots? kts? kn metres meters m s sec seconds ms "
    r"utc\d* gmt\d* z local unix epoch beijing text code number no at in x10+ e[67] "
    "iso8601 iso offix external overall nr d 节 度 米 号 北京时间"
)
# Of several times, that of the position is best. That of the ship's particulars, or a local one, is worst.
_TIME_OF_POSITION = re.compile("pos|fix|gps|location|定位|报位")
_TIME_OF_OTHERS = re.compile("static|voyage|vessel|ship|local")
# No longer name is one that we know.
_MAX_NAME = 60


@functools.cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {
        column: re.compile(
            f"((?:{'|'.join(_PREFIXES.split())}){{0,3}}?)({'|'.join(names.split())})"
            f"((?:{'|'.join([*_SUFFIXES.split(), *_UNITS.get(column, ())])}){{0,3}})"
        )
        for column, names in _NAMES.items()
    }


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_MAX_NAME]).lower()


@functools.lru_cache(4096)
def _meaning(name: str) -> tuple[str, tuple[int, int]] | None:
    """The column that a name stands for, and how poorly."""
    plain = _plain(name)
    best = None
    for column, pattern in _patterns().items():
        # Affixes on a single letter would make a column of almost any word.
        if (match := pattern.fullmatch(plain)) and (len(match[2].encode()) > 2 or match[2] == plain):
            affixes = len(plain) - len(match[2])
            if best is None or affixes < best[1][1]:
                best = column, (_NAMES[column].split().index(match[2]), affixes)
    return best


def find_columns(header: Sequence[str], hints: Hints) -> dict[str, int]:
    """The position in the header of each column that it has, by names alone."""
    if hints.in_order:
        return {name: place for place, name in enumerate(hints.in_order[: len(header)]) if name in _NAMES}
    found = {column: places[0] for column, places in candidates(header, hints).items()}
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    if "lat" in found and "lon" in found:
        found.pop("geometry", None)
    return found


def candidates(header: Sequence[str], hints: Hints) -> dict[str, list[int]]:
    """For each column, the positions whose names may mean it, likeliest first."""
    told = {}
    if hints.named:
        plain = [_plain(name) for name in header]
        told = {
            column: [plain.index(_plain(name))]
            for column, name in hints.named.items()
            if _plain(name) in plain
        }
    meanings = [
        (meaning[0], _time_rank(name) if meaning[0] == "time" else 0, meaning[1], place)
        for place, name in enumerate(header)
        if [place] not in told.values() and (meaning := _meaning(name))
    ]
    found: dict[str, list[int]] = {}
    for column, *_, place in sorted(meanings):
        found.setdefault(column, []).append(place)
    return found | told


def _time_rank(name: str) -> int:
    if _TIME_OF_POSITION.search(_plain(name)) and "local" not in _plain(name):
        return -1
    return 1 if _TIME_OF_OTHERS.search(_plain(name)) else 0


def require_columns(header: Sequence[str], found: Mapping[str, int], hints: Hints) -> None:
    required = ("mmsi", "time", *(() if "geometry" in found else ("lat", "lon")))
    absent = [repr(name) for name in hints.named.values() if _plain(name) not in map(_plain, header)]
    missing = absent or [column for column in required if column not in found]
    if not missing:
        return
    shown = ", ".join(repr(name[:20]) for name in header[:12]) + (", ..." if len(header) > 12 else "")
    problem = f"no column for {' or '.join(missing)} among {shown or 'none'}"
    if absent:
        raise InputError(problem)
    how = ",".join(f"{column}=NAME" for column in missing)
    if not found.keys() & set(required):
        how = f"time,mmsi,_,lat,lon (in order, if there is no header) or --columns {how}"
    raise InputError(f"{problem}: say which, as in --columns {how}")


def stated_factor(column: str, name: str) -> float:
    """What a column's name says that its values must be multiplied by, as in `speed_ms` or `SOGx10`."""
    match = _patterns()[column].fullmatch(_plain(name))
    suffix = match[3] if match else ""
    factor = next((factor for unit, factor in _UNITS.get(column, {}).items() if unit in suffix), 1.0)
    if tens := re.search(r"x(10+)|e([67])", suffix):
        factor /= int(tens[1]) if tens[1] else 10 ** int(tens[2])
    return factor


def stated_zone(name: str) -> str | None:
    """The zone in a time column's name, as in `Time (UTC+8)`."""
    if offset := re.search(r"(?i)(?:utc|gmt)\s*([+-]\d\d?(?::?\d\d)?)", name):
        return offset[1]
    return "+08:00" if re.search("(?i)北京|beijing", name) else None
