import numpy as np
from traffic import START, reports

from wakecast.live.clock import DataClock

NOW_S = START.timestamp()


def admit(clock, seconds, wall_s):
    return [
        (time - START).total_seconds() for time in clock.admit(reports(seconds, 0), NOW_S + wall_s)["time"]
    ]


def test_a_stamp_from_the_future_is_dropped_live_and_in_an_old_log():
    for late_s in (0, 1e8):
        clock = DataClock()
        assert admit(clock, [*range(20), 86_400], late_s + 20) == [*range(20)]
        assert admit(clock, range(20, 40), late_s + 40) == [*range(20, 40)]
        assert (clock.now_s, clock.dropped) == (NOW_S + 39, {"dated in the future": 1})


def test_even_as_the_very_first_report():
    clock = DataClock()
    assert admit(clock, [86_400], 0) == []
    assert admit(clock, [1], 1) == [1]


def test_an_old_log_may_come_at_any_pace_and_with_gaps():
    clock, seconds = DataClock(), [*range(0, 3600, 180), *range(90_000, 93_600, 180)]
    admitted = [time for second in seconds for time in admit(clock, [second], 1e8)]
    assert admitted == seconds


def test_a_late_report_is_kept_and_does_not_turn_the_clock_back():
    clock = DataClock()
    admit(clock, range(990, 1000), 1000)
    for second in range(1000, 1060):
        assert admit(clock, [second, second - 900], second) == [second, second - 900]
    assert (clock.now_s, clock.restarts) == (NOW_S + 1059, 0)


def test_a_feed_whose_clock_steps_back_is_followed():
    clock = DataClock()
    admit(clock, range(5000, 5020), 5020)
    for second in range(20):
        admit(clock, [1000 + second], 5021 + second)
    assert (clock.now_s, clock.restarts) == (NOW_S + 1019, 1)


def test_a_machine_whose_clock_is_years_slow_follows_the_feed():
    clock = DataClock()
    for second in np.arange(30):
        last = admit(clock, [second], second - 1e9)
    assert last == [29]
