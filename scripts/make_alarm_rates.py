"""Count how often normal traffic reaches each anomaly score, which sets the default levels of alerts.

python scripts/make_alarm_rates.py AIS_2020_01_01.zip

Run it after any change to the base weights or the scores.
"""

import json
import sys

from make_base_weights import read_unseen

import wakecast
from wakecast.alerts.levels import SCORES, SHIPPED, AlarmRates
from wakecast.alerts.reviewing import review
from wakecast.alerts.rules.jump import JumpRule
from wakecast.alerts.scene import Scene, ship_hours
from wakecast.pipeline.one_call import ready_model

CERTAIN_JUMP = 8.0


def main(files: list[str]) -> None:
    scene = Scene.of(ready_model("wake"), wakecast.clean(read_unseen(files)))
    hours = ship_hours(scene.tracks)
    measured = AlarmRates.measured(review(scene), hours)
    # NOAA's files hold real jumps, that no ship could have sailed. Those are no false alarms.
    jump_rates = measured.rates[JumpRule.kind]
    real_rate = jump_rates[SCORES >= CERTAIN_JUMP][0]
    measured.rates[JumpRule.kind] = (jump_rates - real_rate).clip(min=0)
    # The file also has the rates of kinds that are measured elsewhere.
    stored = json.loads(SHIPPED.read_bytes())
    stored |= {kind: rates.round(2).tolist() for kind, rates in measured.rates.items()}
    lines = (f'"{kind}": {json.dumps(rates)}' for kind, rates in stored.items())
    SHIPPED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{hours:,.0f} ship-hours. Levels at 2 false alarms: {measured.levels(2)}")


if __name__ == "__main__":
    main(sys.argv[1:])
