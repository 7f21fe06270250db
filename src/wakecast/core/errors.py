"""The errors that a user can cause and fix. Each message is one line that names the cause."""

import difflib
import os
import re
from collections.abc import Collection, Mapping

_LINE_BREAKS_AND_TABS = re.compile(r"[\t\n\r\u2028\u2029]+")
# Control codes, the marks that reorder text, and the stand-ins for bytes that are no text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# How Polars quotes an error of the operating system: from Rust, or from a Python file.
_QUOTED_ERRNO = re.compile(r"\(os error (\d+)\)|\[Errno (\d+)\]")


class WakecastError(Exception):
    """Base of every error that the command line shows without a traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(WakecastError, ValueError):
    """The reports cannot be read."""


class SettingError(WakecastError, ValueError):
    """An argument or option is wrong."""


class TooLittleDataError(WakecastError, ValueError):
    """The reports are readable, but too few for the job."""


class ModelFileError(WakecastError, ValueError):
    """A model file or checkpoint cannot be opened."""


class OutputError(WakecastError):
    """A result cannot be written."""


class TrainingError(WakecastError):
    """Training broke down."""


def require_choice(kind: str, name: str, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices, and suggest the nearest."""
    if name in choices:
        return
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=3)
    hint = (
        f"did you mean {' or '.join(map(repr, nearest))}?" if nearest else f"choose from {', '.join(choices)}"
    )
    raise SettingError(f"unknown {kind} {name!r}: {hint if choices else 'there are none'}")


def spell_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)


def printable(text: str) -> str:
    """One line that cannot steer a terminal, whoever wrote it. Control codes are spelt out, as `\\x1b`."""
    line = _LINE_BREAKS_AND_TABS.sub(" ", text)
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def system_failure(error: BaseException) -> str | None:
    """The operating system's reason, such as a full disk, also where a library's own error quotes it."""
    if isinstance(error, WakecastError):
        return None
    if quoted := _QUOTED_ERRNO.search(str(error)):
        return getattr(error, "strerror", None) or os.strerror(int(quoted[1] or quoted[2]))
    return first_line(error) if isinstance(error, OSError) else None


def first_line(error: BaseException, most: int = 200) -> str:
    """What another library said, short enough to quote in one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:most]
