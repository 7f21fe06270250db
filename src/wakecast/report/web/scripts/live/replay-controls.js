/** The pause button, speed menu and progress bar of a replay. */

import { sendJson } from "wakecast/live/server.js";
import { byId, replaceChildrenIfChanged } from "wakecast/shared/dom.js";

const SPEEDS = [1, 2, 5, 10, 30, 60, 300];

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
  #replay = null;

  constructor() {
    byId("pause").addEventListener("click", () => this.#send(buttonAction(this.#replay).change));
    byId("speed").addEventListener("change", (event) => this.#send({ speed: Number(event.target.value) }));
  }

  /** A live feed has no `replay`, and shows no controls. */
  show(replay) {
    this.#replay = replay;
    byId("replay").hidden = !replay;
    if (replay) {
      byId("pause").textContent = buttonAction(replay).label;
      replaceChildrenIfChanged(byId("speed"), replay.speed, () => speedOptions(replay.speed));
      byId("progress").value = replay.progress;
    }
  }

  async #send(change) {
    this.show(await sendJson("POST", "api/replay", change));
  }
}
