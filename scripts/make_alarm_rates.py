"""Count how often normal traffic reaches each score, which sets the default levels of alerts.

python scripts/make_alarm_rates.py AIS_2020_01_01.zip

Run it after any change to the base weights or the scores.
"""

import json
import sys

from pretraining.holdout import read_unseen

import wakecast
from wakecast.alerts.defaults import AHEAD_S
from wakecast.alerts.levels import SCORES, SHIPPED, AlarmRates
from wakecast.alerts.reviewing import encounter_rates, review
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
    rates = encounter_rates(scene, AHEAD_S).rates | measured.rates
    lines = (f'"{kind}": {json.dumps(by_score.round(2).tolist())}' for kind, by_score in rates.items())
    SHIPPED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{hours:,.0f} ship-hours. Levels at 2 false alarms: {AlarmRates(rates).levels(2)}")


if __name__ == "__main__":
    main(sys.argv[1:])
