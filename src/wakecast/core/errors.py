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
    """The base of every error that you can fix by changing an input or an option.

    The message is one line that names the cause. The command line shows it without a traceback.

    Example:
        >>> try:
        ...     wakecast.read("missing.csv")
        ... except wakecast.WakecastError as error:
        ...     print(error)
    """

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(WakecastError, ValueError):
    """The reports cannot be read.

    A file is missing or damaged, its format is unknown, or its columns, units or times are ambiguous.
    """


class SettingError(WakecastError, ValueError):
    """An argument or option is wrong.

    A name is unknown, a value is out of range, or the job needs an extra that is not installed.
    """


class TooLittleDataError(WakecastError, ValueError):
    """The reports can be read, but there are too few for the job.

    For example, no report passes the filters, or no ship is tracked for a whole horizon.
    """


class ModelFileError(WakecastError, ValueError):
    """A model, a checkpoint or a tuning study cannot be opened.

    The file is missing, damaged, of another kind, or from a newer wakecast. It is left as it is.
    """


class OutputError(WakecastError):
    """A result cannot be written.

    For example, the disk is full, the file type is unknown, or the output would replace an input.
    """


class TrainingError(WakecastError):
    """Training failed before it gave a usable model.

    Usually the loss has stopped being a finite number. A lower `learning_rate` often helps.
    """


def require_choice(kind: str, name: str, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices, and suggest the nearest."""
    if name in choices:
        return
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=3)
    if nearest:
        hint = f"did you mean {' or '.join(map(repr, nearest))}?"
    elif choices:
        hint = f"choose from {', '.join(choices)}"
    else:
        hint = "there are none"
    raise SettingError(f"unknown {kind} {name!r}: {hint}")


def require_count(name: str, count: object, least: int, most: int) -> None:
    if not isinstance(count, int) or not least <= count <= most:
        raise SettingError(f"{name} must be a whole number from {least} to {most:,}, not {count!r}")


def spell_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)


def printable(text: str) -> str:
    """One line that cannot control a terminal, whoever wrote it. Control codes are spelt out, as `\\x1b`."""
    line = _LINE_BREAKS_AND_TABS.sub(" ", text)
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def system_failure(error: BaseException) -> str | None:
    """The operating system's reason, such as a full disk, also where a library's own error quotes it."""
    if isinstance(error, WakecastError):
        return None
    quoted = _QUOTED_ERRNO.search(str(error))
    if quoted:
        return getattr(error, "strerror", None) or os.strerror(int(quoted[1] or quoted[2]))
    return first_line(error) if isinstance(error, OSError) else None


def first_line(error: BaseException, most: int = 200) -> str:
    """What another library said, short enough to quote in one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0][:most] if lines else type(error).__name__
