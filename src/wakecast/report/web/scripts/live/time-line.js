/** The time line. It seeks in a replay, and looks back from a live watch. */

import { LookBack } from "wakecast/live/look-back.js";
import { ReplayControls } from "wakecast/live/replay-controls.js";
import { TimePicker } from "wakecast/live/time-picker.js";
import { byId } from "wakecast/shared/dom.js";

export class TimeLine {
  #picker = new TimePicker((timeMs) => (this.past.isOn ? this.past : this.#replayControls).goTo(timeMs));
  #replayControls = new ReplayControls(this.#picker);

  /** The `handlers` are those of `LookBack`. */
  constructor(handlers) {
    this.past = new LookBack(this.#picker, handlers);
  }

  show({ replay }) {
    if (replay) {
      // The server may have been started again, with a replay.
      this.past.stop();
    }
    byId("look-back").hidden = Boolean(replay);
    byId("time-line").hidden = !replay && !this.past.isOn;
    this.#replayControls.show(replay);
  }
}
