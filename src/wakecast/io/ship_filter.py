"""Picks ships by their type and length."""

import logging
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools
from wakecast.core.errors import SettingError, TooLittleDataError, require_choice
from wakecast.core.schema import SHIP_TYPES, numbers, ship_type

log = logging.getLogger(__name__)

type ShipTypes = int | str | Iterable[int | str]

# What results say about a ship.
FACTS = ("name", "vessel_type", "length")

_TYPE_OF_WORD = {name: name for name in SHIP_TYPES} | {"tug": "tug or tow", "tow": "tug or tow"}


@dataclass(frozen=True)
class ShipFilter:
    """Picks the ships that results are given for. It never decides what a model gets to see."""

    types: tuple[str, ...] = ()
    codes: tuple[int, ...] = ()
    min_length_m: float = 0.0

    @classmethod
    def parse(cls, types: ShipTypes | None, min_length: float | None) -> ShipFilter:
        words = [] if types is None else _type_words(types)
        codes = tuple(int(word) for word in words if _is_code(word))
        names = tuple(_type_named(word) for word in words if not _is_code(word))
        return cls(names, codes, _length_m(min_length))

    def matches(self, reports: pl.DataFrame) -> Bools:
        """For each report, whether its ship is picked."""
        return self._judge(reports)[0]

    def may_match(self, reports: pl.DataFrame) -> Bools:
        """As `matches`, but a ship is not left out for a type or length that it has not given."""
        of_type = replace(self, types=(*self.types, "unknown")) if self.types or self.codes else self
        length_m = numbers(pl.DataFrame([reports["mmsi"], *ship_facts(reports, reports)]), "length")
        return replace(of_type, min_length_m=0.0).matches(reports) & ~(length_m < self.min_length_m)

    def passes(self, reports: pl.DataFrame) -> Bools:
        """As `matches`, but some ship must be picked, and those that could not be judged are counted."""
        picked, unknown = self._judge(reports)
        counts = {
            fact: reports["mmsi"].filter(rows).n_unique() for fact, rows in unknown.items() if rows.any()
        }
        if unknown and not picked.any():
            causes = "".join(f"; ships that give no {fact}: {count:,}" for fact, count in counts.items())
            raise TooLittleDataError(f"there is no ship {self}{causes}")
        for fact, count in counts.items():
            log.info("Ships left out because they give no %s: %s", fact, f"{count:,}")
        return picked

    def _judge(self, reports: pl.DataFrame) -> tuple[Bools, dict[str, Bools]]:
        """The reports that are picked, and by each fact those that are left out for the lack of it."""
        picked = np.ones(len(reports), bool)
        unknown: dict[str, Bools] = {}
        if not self:
            return picked, unknown
        facts = reports.select("mmsi", *ship_facts(reports, reports.drop("name", strict=False)))
        if self.types or self.codes:
            codes = numbers(facts, "vessel_type")
            indexes = [SHIP_TYPES.index(name) for name in self.types]
            picked &= np.isin(ship_type(codes), indexes) | np.isin(codes, self.codes)
            unknown["type"] = np.isnan(codes) & ~picked
        if self.min_length_m:
            length_m = numbers(facts, "length")
            unknown["length"] = np.isnan(length_m) & picked
            picked &= length_m >= self.min_length_m
        return picked, unknown

    def __bool__(self) -> bool:
        """Whether it can leave any ship out."""
        return bool(self.types or self.codes or self.min_length_m)

    def __str__(self) -> str:
        parts = []
        if self.types or self.codes:
            parts.append(f"of type {' or '.join(map(str, self.types + self.codes))}")
        if self.min_length_m:
            parts.append(f"of at least {self.min_length_m:g} m")
        return " and ".join(parts)


def ship_facts(rows: pl.DataFrame, reports: pl.DataFrame) -> list[pl.Series]:
    """Those of `FACTS` that the reports have, for each row's `mmsi`. A row's own value comes first."""
    facts = []
    for name in (name for name in FACTS if name in reports.columns):
        if name in rows.columns and not rows[name].has_nulls():
            facts.append(rows[name])
            continue
        by_ship = reports.group_by("mmsi").agg(pl.col(name).drop_nulls().last())
        known = rows.select("mmsi").join(by_ship, on="mmsi", how="left", maintain_order="left")[name]
        facts.append(rows[name].fill_null(known) if name in rows.columns else known)
    return facts


def _type_words(types: ShipTypes) -> list[str]:
    listed = types if isinstance(types, Iterable) and not isinstance(types, str) else [types]
    # The last two are the commas of a Chinese keyboard.
    words = [word.strip() for text in listed for word in re.split("[,;\uff0c\u3001]", str(text).lower())]
    if not any(words):
        raise SettingError("give a ship type, such as cargo or tanker")
    return list(filter(None, words))


def _is_code(word: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,4}", word))


def _type_named(word: str) -> str:
    singular = word.removesuffix("s")
    if singular not in _TYPE_OF_WORD:
        require_choice("ship type", word, SHIP_TYPES)
    return _TYPE_OF_WORD[singular]


def _length_m(min_length: float | None) -> float:
    try:
        length_m = float(min_length or 0)
    except TypeError, ValueError:
        length_m = math.nan
    if not 0 <= length_m < math.inf:
        raise SettingError(f"min_length must be a number of metres, such as 100, not {min_length!r}")
    return length_m
