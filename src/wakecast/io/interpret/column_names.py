"""Finds the report columns by what their names mean, in English or Chinese."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wakecast.core.errors import InputError
from wakecast.core.schema import FILLED
from wakecast.io.interpret.unit_factors import FOOT_M, KM_H_KN, M_S_KN, MPH_KN, RADIAN_DEG
from wakecast.io.layout import Hints

# The distances from the antenna, by their letters in AIS.
_SIDES = {"a": "bow", "b": "stern", "c": "port", "d": "starboard"}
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
    "destination": "destination destinationport dest 目的地 目的港",
    "eta": "eta etatime estimatedtimeofarrival 预到时间 预抵时间 预计到达时间",
    "draught": "draught draft maximumstaticdraught maximumdraught maxdraught 吃水",
    **{
        f"to_{side}": f"to{side} dimensionto{side} dim{side} dimension{letter} dim{letter} size{letter}"
        for letter, side in _SIDES.items()
    },
    # These only help to make the others.
    "geometry": "geometry geom wkt",
    "filled": "filled",
    "message": "messagetype messageid msgtype msgid aistype",
    "station": "typeofmobile",
    "class": "mobiletype stationtype stationclass targettype targetclass transceiverclass transponderclass "
    "class category kind",
    "type": "type",  # of the ship, the station or the message
    **{f"eta_{part}": f"eta{part}" for part in ("month", "day", "hour", "minute")},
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
    "sog": {"mph": MPH_KN}
    | dict.fromkeys(("ms", "mps", "meterspersecond", "metrespersecond", "米秒"), M_S_KN)
    | dict.fromkeys(("kmh", "kph", "kmph", "公里小时", "千米时"), KM_H_KN),
    **dict.fromkeys(("lat", "lon", "cog", "heading"), dict.fromkeys(("rad", "radians"), RADIAN_DEG)),
    **dict.fromkeys(("length", "width", "draught"), dict.fromkeys(("ft", "feet"), FOOT_M)),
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
# Affixes on one or two letters would make a column of almost any word.
_SHORTEST_STEM_BYTES = 3
_CACHED_NAMES = 4096
# In an error message.
_SHOWN_NAMES = 12
_SHOWN_NAME_LENGTH = 20


class _Meaning(NamedTuple):
    """What a name stands for. Of two names for one column, the one that sorts first is the better."""

    column: str
    time_rank: int
    name_rank: int  # its place in `_NAMES`
    affix_length: int


@functools.cache
def _patterns() -> dict[str, re.Pattern[str]]:
    """For each column: up to three prefixes, one of its names, and up to three suffixes."""
    prefix = "|".join(_PREFIXES.split())
    patterns = {}
    for column, names in _NAMES.items():
        stem = "|".join(names.split())
        suffix = "|".join([*_SUFFIXES.split(), *_UNITS.get(column, ())])
        patterns[column] = re.compile(f"(?:{prefix}){{0,3}}?(?P<stem>{stem})(?P<suffix>(?:{suffix}){{0,3}})")
    return patterns


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_MAX_NAME]).lower()


@functools.lru_cache(_CACHED_NAMES)
def _meaning(name: str) -> _Meaning | None:
    """Of the columns that a name may stand for, the one that needs the shortest affixes."""
    plain = _plain(name)
    meanings = []
    for column, pattern in _patterns().items():
        match = pattern.fullmatch(plain)
        if match is None:
            continue
        stem = match["stem"]
        if stem != plain and len(stem.encode()) < _SHORTEST_STEM_BYTES:
            continue
        meanings.append(
            _Meaning(
                column=column,
                time_rank=_time_rank(plain) if column == "time" else 0,
                name_rank=_NAMES[column].split().index(stem),
                affix_length=len(plain) - len(stem),
            )
        )
    return min(meanings, key=lambda meaning: meaning.affix_length, default=None)


def find_columns(header: Sequence[str], hints: Hints) -> dict[str, int]:
    """The place in the header of each column that it has, by names alone."""
    if hints.in_order:
        named = {name: place for place, name in enumerate(hints.in_order[: len(header)]) if name in _NAMES}
        return named | ({FILLED: header.index(FILLED)} if FILLED in header else {})
    found = {column: places[0] for column, places in candidates(header, hints).items()}
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    if "lat" in found and "lon" in found:
        found.pop("geometry", None)
    if "length" in found and "width" in found:
        found.pop("to_stern", None)
        found.pop("to_starboard", None)
    return found


def candidates(header: Sequence[str], hints: Hints) -> dict[str, list[int]]:
    """For each column, the places whose names may mean it, likeliest first."""
    named = _named_by_user(header, hints)
    meanings = []
    for place, name in enumerate(header):
        meaning = _meaning(name)
        if meaning and place not in named.values():
            meanings.append((meaning, place))
    found: dict[str, list[int]] = {}
    for meaning, place in sorted(meanings):
        found.setdefault(meaning.column, []).append(place)
    if "length" in found or "draught" in found:
        found = _sides_by_letter(header, named) | found
    return found | {column: [place] for column, place in named.items()}


def _sides_by_letter(header: Sequence[str], named: Mapping[str, int]) -> dict[str, list[int]]:
    """Columns A, B, C and D, if a table that describes ships has all four."""
    places = {name.strip().lower(): place for place, name in enumerate(header) if place not in named.values()}
    if not _SIDES.keys() <= places.keys():
        return {}
    return {f"to_{side}": [places[letter]] for letter, side in _SIDES.items()}


def _named_by_user(header: Sequence[str], hints: Hints) -> dict[str, int]:
    if not hints.named:
        return {}
    plain = [_plain(name) for name in header]
    return {
        column: plain.index(_plain(name)) for column, name in hints.named.items() if _plain(name) in plain
    }


def _time_rank(plain_name: str) -> int:
    if _TIME_OF_POSITION.search(plain_name) and "local" not in plain_name:
        return -1
    return 1 if _TIME_OF_OTHERS.search(plain_name) else 0


def require_columns(header: Sequence[str], found: Mapping[str, int], hints: Hints) -> None:
    misnamed = [repr(name) for name in hints.named.values() if _plain(name) not in map(_plain, header)]
    if misnamed:
        raise InputError(_describe_missing(misnamed, header))
    required = ["mmsi", "time"] if "geometry" in found else ["mmsi", "time", "lat", "lon"]
    missing = [column for column in required if column not in found]
    if not missing:
        return
    example = ",".join(f"{column}=NAME" for column in missing)
    if missing == required:
        example = f"time,mmsi,_,lat,lon (in order, if there is no header) or --columns {example}"
    raise InputError(f"{_describe_missing(missing, header)}: say which, as in --columns {example}")


def _describe_missing(missing: list[str], header: Sequence[str]) -> str:
    shown = [repr(name[:_SHOWN_NAME_LENGTH]) for name in header[:_SHOWN_NAMES]]
    if len(header) > _SHOWN_NAMES:
        shown.append("...")
    return f"no column for {' or '.join(missing)} among {', '.join(shown) or 'none'}"


def stated_factor(column: str, name: str) -> float:
    """What a column's name says that its values must be multiplied by, as in `speed_ms` or `SOGx10`."""
    match = _patterns()[column].fullmatch(_plain(name))
    suffix = match["suffix"] if match else ""
    factor = next((factor for unit, factor in _UNITS.get(column, {}).items() if unit in suffix), 1.0)
    if scaled := re.search(r"x(?P<multiple>10+)|e(?P<exponent>[67])", suffix):
        factor /= int(scaled["multiple"]) if scaled["multiple"] else 10 ** int(scaled["exponent"])
    return factor


def stated_zone(name: str) -> str | None:
    """The zone in a time column's name, as in `Time (UTC+8)`."""
    if offset := re.search(r"(?i)(?:utc|gmt)\s*([+-]\d\d?(?::?\d\d)?)", name):
        return offset[1]
    return "+08:00" if re.search("(?i)北京|beijing", name) else None
