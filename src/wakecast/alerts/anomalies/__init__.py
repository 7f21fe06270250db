"""Ships that leave their route, stop or drift, jump, or fall silent.

Each score grows with how rarely normal ships do the same, and `levels` turns a rate of false alarms into the
score that opens an alert. A check at a cut-off reads no later report, and keeps no state.
"""
