import datetime as dt

import numpy as np
import pytest

from wakecast.core.clock import duration_s, moment_s, say_duration, spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.timing import Timing


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("30m", 1800),
        ("90s", 90),
        ("1h30m", 5400),
        ("1.5H", 5400),
        (" 2 hours ", 7200),
        (dt.timedelta(1), 86_400),
    ],
)
def test_durations(text, seconds):
    assert duration_s(text, "horizon") == seconds


@pytest.mark.parametrize("text", ["30", 30, "", "-5m", "0m", "5ms", "soon", "1 month"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(SettingError, match="horizon must be a duration"):
        duration_s(text, "horizon")


def test_durations_are_spelled_in_their_largest_unit():
    assert [spell_duration(seconds) for seconds in (90, 1800, 7200)] == ["90s", "30m", "2h"]
    assert say_duration(1800) == "30 min"


@pytest.mark.parametrize("text", ["1970-01-01T01:00", "1970-01-01 01:00:00Z", "1970-01-01T09:00+08:00"])
def test_a_moment_is_utc_unless_it_says(text):
    assert moment_s(text, "at") == 3600


@pytest.mark.parametrize(("horizon", "step"), [("1m", "1m"), ("5m", "1m"), ("30m", "1m"), ("3h", "30s")])
def test_nodes_reach_the_horizon_and_carry_a_straight_line(horizon, step):
    timing = Timing().changed(horizon=horizon, step=step)
    assert (np.diff(timing.nodes_s) > 0).all()
    assert timing.nodes_s[[0, -1]].tolist() == [timing.step_s, timing.horizon_s]
    assert timing.through_nodes @ timing.nodes_s == pytest.approx(timing.leads_s)


@pytest.mark.parametrize(("timing", "cause"), [(("90s", "1m"), "whole number"), (("9d", "1h"), "limit")])
def test_impossible_timings_are_refused(timing, cause):
    with pytest.raises(SettingError, match=cause):
        Timing().changed(horizon=timing[0], step=timing[1])
