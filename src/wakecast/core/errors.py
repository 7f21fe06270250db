"""The errors that a user can cause and fix. Each message is one line that names the cause."""

import difflib
from collections.abc import Collection, Mapping


class WakecastError(Exception):
    """Base of every error that the command line shows without a traceback."""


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


def first_line(error: BaseException, most: int = 200) -> str:
    """What another library said, short enough to quote in one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:most]
