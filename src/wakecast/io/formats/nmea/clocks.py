"""Times that one line gives to the messages after it: `$PGHP` lines, lone tag blocks and GPS sentences."""

import numpy as np

from wakecast.io.formats.nmea.scanning import Records
from wakecast.parallel.compiled import inlined

# A time, and the line that gave it.
NOTE = np.dtype([("time_s", np.float64), ("line", np.int64), ("arrival_s", np.float64)])
# The first 256 notes announce the message that has their number as its checksum.
ANY_MESSAGE = 256
GPS = ANY_MESSAGE + 1
NOTES = GPS + 1

# An announcement that has waited for this many lines was for a message that was lost.
_ANNOUNCEMENT_LINES = 100
# A GPS that has been silent for this many lines, or for this long on a feed, has stopped.
_GPS_LINES = 1000
_GPS_SILENCE_S = 60
# Each GPS sentence with no time means that about a second has passed. Five of them stop the clock.
_TIMELESS_SENTENCE_LINES = _GPS_LINES // 5
# A receiver that has lost its fix counts on. One that has just started gives any time at all.
_LONGEST_STEP_WITHOUT_FIX_S = 120
# The week number of GPS wraps, which sets old receivers back by 19.6 years.
_GPS_ROLLOVER_S = 1024 * 7 * 86_400
_DAY_S = 86_400


@inlined
def announce(notes: Records, key: int, time_s: float, line: int) -> None:
    notes[key]["time_s"] = time_s
    notes[key]["line"] = line


@inlined
def announced_s(notes: Records, key: int, line: int) -> float:
    return notes[key]["time_s"] if line - notes[key]["line"] <= _ANNOUNCEMENT_LINES else np.nan


@inlined
def set_gps(notes: Records, time_s: float, has_fix: bool, line: int, arrival_s: float) -> None:
    clock = notes[GPS]
    counts_on = 0 < time_s - clock["time_s"] <= _LONGEST_STEP_WITHOUT_FIX_S
    has_rolled_over = abs(arrival_s - time_s - _GPS_ROLLOVER_S) < _DAY_S
    if np.isnan(time_s) or has_rolled_over or not (has_fix or counts_on):
        clock["line"] -= _TIMELESS_SENTENCE_LINES
        return
    clock["time_s"] = time_s
    clock["line"] = line
    clock["arrival_s"] = arrival_s


@inlined
def gps_s(notes: Records, line: int, arrival_s: float) -> float:
    """The GPS's last time. On a feed, the time since it arrived is added."""
    clock = notes[GPS]
    silence_s = 0.0 if np.isnan(arrival_s) else arrival_s - clock["arrival_s"]
    if line - clock["line"] > _GPS_LINES or silence_s > _GPS_SILENCE_S:
        return np.nan
    return float(clock["time_s"] + silence_s)
