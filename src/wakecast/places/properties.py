"""What a feature's properties say, as people type them. Each fault is a `ValueError`."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from wakecast.core.errors import printable
from wakecast.places.place import ALERTS

DEFAULT_RADIUS_M = 500.0
MIN_RADIUS_M = 5.0
MAX_RADIUS_M = 200_000.0
MAX_NAME_LENGTH = 200

_NAME_KEYS = ("name", "title", "label", "名称")
_RADIUS_KEYS = ("radius", "radius_m")
_ALERT_KEYS = ("alerts", "alert")
_METRES_PER_UNIT = {"": 1.0, "m": 1.0, "km": 1000.0, "nm": 1852.0}
# Three digits after a comma may be thousands, so they are not read as decimals.
_LENGTH = re.compile(r"(\d+(?:\.\d*|,\d\d?)?|\.\d+) *(m|km|nm|)")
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
        text = self._first(_RADIUS_KEYS)
        if not text:
            return DEFAULT_RADIUS_M
        length = _LENGTH.fullmatch(text.lower())
        radius_m = float(length[1].replace(",", ".")) * _METRES_PER_UNIT[length[2]] if length else 0
        if not MIN_RADIUS_M <= radius_m <= MAX_RADIUS_M:
            limits = f"{MIN_RADIUS_M:.0f} to {MAX_RADIUS_M:.0f} metres"
            raise ValueError(f"its radius must be {limits}, not {text[:20]!r}")
        return radius_m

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
