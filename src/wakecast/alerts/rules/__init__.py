"""The alert rules, one to a file. A new rule needs its file, and a line in `ANOMALY_RULES`.

An anomaly's score grows with how rarely normal ships do the same. `levels` turns a rate of false alarms into
the score that opens an alert.
"""

from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules import departure, jump, silence, stop

ANOMALY_RULES: tuple[Rule, ...] = (
    departure.DepartureRule(),
    stop.StopRule(),
    jump.JumpRule(),
    silence.SilenceRule(),
)
