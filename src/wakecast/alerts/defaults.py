"""What opens an alert by default. The command line reads these without loading the rest."""

WITHIN_M = 100.0  # cut to a fifth in a channel, where ships pass this close all day
PROBABILITY = 0.75
AHEAD_S = 600.0
FALSE_ALARMS = 2.0  # of each kind of anomaly, in 1,000 ship-hours under way
