"""What opens an alert by default. The command line reads these without loading the rest."""

# Of a user's own limit for close passes, if only one of the two is given.
WITHIN_M = 100.0
PROBABILITY = 0.75

AHEAD_S = 600.0
WITHIN = "3h"  # how far ahead the live board of arrivals looks
NOTICE = "30m"  # how long before a ship enters a zone
ENTER_PROBABILITY = 0.75
LEAST_PROBABILITY = 0.05  # that a user may choose
FALSE_ALARMS = 2.0  # of each kind, in 1,000 ship-hours under way
OWN = "auto"  # own ship is the one that sends !AIVDO, if any does
