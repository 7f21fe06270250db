"""What opens an alert by default. The command line reads these without loading the rest."""

# In a channel, where ships pass this close all day, the distance is cut to a fifth.
WITHIN_M, PROBABILITY, AHEAD_S = 100.0, 0.75, 600.0
FALSE_ALARMS = 2.0  # of each kind of anomaly, in 1,000 ship-hours under way
