"""What a feature's properties say, as people type them. Each fault is a `ValueError`."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from wakecast.core.errors import printable
from wakecast.core.geodesy import NAUTICAL_MILE_M
from wakecast.places.place import ALERTS

DEFAULT_RADIUS_M = 500.0
MIN_RADIUS_M = 5.0
MAX_RADIUS_M = 200_000.0
MAX_NAME_LENGTH = 200

_NAME_KEYS = ("name", "title", "label", "名称")
# It may state a unit, as in `radius_km` or `Radius (m)`.
_RADIUS_KEY = re.compile(r"radius[\W_]*(?P<unit>[a-z]*)\W*")
_ALERT_KEYS = ("alerts", "alert")
_METRES_PER_UNIT = {"": 1, "m": 1, "metres": 1, "meters": 1, "km": 1000, "nm": NAUTICAL_MILE_M}
# Three digits after a comma may be thousands, so they are not read as decimals.
_LENGTH = re.compile(r"(?P<number>\d+(?:\.\d*|,\d\d?)?|\.\d+)\s*(?P<unit>[a-z]*)")
_YES = ("true", "yes", "1", "all")
_NO = ("false", "no", "0", "none")


class Properties:
    """Keys may be in any case. An empty value is the same as none."""

    def __init__(self, properties: Mapping[Any, Any] | None) -> None:
        texts = {str(key).strip().lower(): _as_text(value) for key, value in (properties or {}).items()}
        self._texts = {key: text for key, text in texts.items() if text}

    @property
    def name(self) -> str:
        name = unicodedata.normalize("NFC", printable(self._first(_NAME_KEYS)))
        # Nobody could type such a name to choose the place.
        name = name.replace("\N{NO-BREAK SPACE}", " ")
        if not name:
            raise ValueError('it has no name: give it the property "name"')
        if len(name) > MAX_NAME_LENGTH:
            raise ValueError(f"its name is longer than {MAX_NAME_LENGTH} characters")
        return name

    @property
    def kind(self) -> str:
        return self._first(("kind",)).lower()

    @property
    def radius_m(self) -> float:
        for key in sorted(self._texts):
            found = _RADIUS_KEY.fullmatch(key)
            if found and found["unit"] in _METRES_PER_UNIT:
                return _radius_m(self._texts[key], default_unit=found["unit"])
        return DEFAULT_RADIUS_M

    @property
    def alerts(self) -> tuple[str, ...]:
        text = re.sub(r"[\s_-]+", " ", self._first(_ALERT_KEYS).lower())
        return ALERTS if text in _YES else _listed(text)

    @property
    def exempt(self) -> tuple[str, ...] | None:
        text = self._first(("exempt",))
        return None if not text or text.lower() in _YES else _listed(text)

    def _first(self, keys: tuple[str, ...]) -> str:
        return next((self._texts[key] for key in keys if key in self._texts), "")


def _radius_m(text: str, default_unit: str) -> float:
    shown = repr(text[:20])
    length = _LENGTH.fullmatch(text.lower())
    if not length or length["unit"] not in _METRES_PER_UNIT:
        raise ValueError(f"its radius must be a length such as 1500, 1.5km or 0.5nm, not {shown}")
    radius_m = float(length["number"].replace(",", ".")) * _METRES_PER_UNIT[length["unit"] or default_unit]
    if not MIN_RADIUS_M <= radius_m <= MAX_RADIUS_M:
        raise ValueError(f"its radius must be {MIN_RADIUS_M:.0f} to {MAX_RADIUS_M:.0f} metres, not {shown}")
    return radius_m


def _listed(text: str) -> tuple[str, ...]:
    if text.lower() in _NO:
        return ()
    # A list that went through a table comes back as text, with its brackets and quotes.
    words = (word.strip(" []\"'") for word in re.split("[,;]", text))
    return tuple(dict.fromkeys(filter(None, words)))


def _as_text(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, float):
        return f"{value:.15g}".replace("nan", "")
    return "" if value is None else str(value).replace("\0", "").strip()
