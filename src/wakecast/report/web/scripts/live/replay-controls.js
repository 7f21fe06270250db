/** The pause button, the speed menu and the time line of a replay. */

import { formatTime } from "wakecast/live/clock.js";
import { sendJson } from "wakecast/live/server.js";
import { toIsoTime } from "wakecast/live/time-picker.js";
import { byId, replaceChildrenIfChanged, setText } from "wakecast/shared/dom.js";

const SPEEDS = [1, 2, 5, 10, 30, 60, 300];
const FAILURE_SHOWN_MS = 8000;

/** What the button says, and the change that it asks of the server. */
function buttonAction({ finished, paused }) {
  if (finished) {
    return { label: "Replay", change: { restart: true, paused: false } };
  }
  if (paused) {
    return { label: "Resume", change: { paused: false } };
  }
  return { label: "Pause", change: { paused: true } };
}

function speedOptions(currentSpeed) {
  const speeds = [...new Set([...SPEEDS, currentSpeed])].sort((a, b) => a - b);
  return speeds.map((speed) => {
    const option = new Option(`${speed}×`, speed);
    option.selected = speed === currentSpeed;
    return option;
  });
}

export class ReplayControls {
  #picker;
  #replay = null;
  #waitingChange = null;
  #isSending = false;
  #failedAt = 0;

  constructor(picker) {
    this.#picker = picker;
    byId("pause").addEventListener("click", () => this.#send(buttonAction(this.#replay).change));
    byId("speed").addEventListener("change", (event) => this.#send({ speed: Number(event.target.value) }));
  }

  /** A live feed has no `replay`, and shows no controls. */
  show(replay) {
    this.#replay = replay;
    byId("replay").hidden = !replay;
    // While a change is on its way, the status would move the controls back.
    if (!replay || this.#isSending) {
      return;
    }
    byId("pause").textContent = buttonAction(replay).label;
    replaceChildrenIfChanged(byId("speed"), replay.speed, () => speedOptions(replay.speed));
    this.#picker.show(Date.parse(replay.start), Date.parse(replay.end), Date.parse(replay.time));
    if (Date.now() - this.#failedAt > FAILURE_SHOWN_MS) {
      setText(byId("replay-note"), replay.seeking ? `Going to ${formatTime(replay.time)}…` : "");
    }
  }

  goTo(timeMs) {
    this.#send({ time: toIsoTime(timeMs) });
  }

  /** One request at a time, so that the last of many quick changes is the one that holds. */
  async #send(change) {
    this.#waitingChange = { ...this.#waitingChange, ...change };
    if (this.#isSending) {
      return;
    }
    this.#isSending = true;
    while (this.#waitingChange) {
      const sent = this.#waitingChange;
      this.#waitingChange = null;
      try {
        this.#replay = await sendJson("POST", "api/replay", sent);
      } catch (error) {
        this.#failedAt = Date.now();
        setText(byId("replay-note"), `That did not work (${error.message})`);
      }
    }
    this.#isSending = false;
    this.show(this.#replay);
  }
}
