/** Shows an earlier moment of a live watch on the map. The list of alerts stays live meanwhile. */

import { headingOf } from "wakecast/live/alert-text.js";
import { formatTime, MINUTE_MS, presentTime } from "wakecast/live/clock.js";
import { getJson } from "wakecast/live/server.js";
import { toIsoTime } from "wakecast/live/time-picker.js";
import { button, byId, element, replaceChildrenIfChanged, setText } from "wakecast/shared/dom.js";

const FIRST_STEP_MS = 10 * MINUTE_MS;
// With more on the slider, a pixel would be many minutes. The field reaches the rest.
const SLIDER_MS = 24 * 60 * MINUTE_MS;

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

/** On a phone the bar scrolls out of sight, so the map and the selection carry the title too. */
function showTitle(title) {
  setText(byId("past-title"), title);
  for (const id of ["map", "selection"]) {
    byId(id).dataset.pastTitle = title;
  }
}

/** The server gives an alert as it is now, which is mostly closed. */
function asOpen(alert) {
  return { ...alert, closed: null, confirmed: presentTime() };
}

/** All about one moment, and the time that can be looked at. With no `timeMs`, it picks one. */
async function fetchMoment(timeMs, sceneQuery) {
  const { start, end } = await getJson("api/past");
  if (start === null) {
    throw new Error("no ship has been heard yet");
  }
  const startMs = Date.parse(start);
  const endMs = Date.parse(end);
  const wantedMs = timeMs ?? Math.floor((endMs - FIRST_STEP_MS) / MINUTE_MS) * MINUTE_MS;
  // The first report alone would be an almost empty map.
  const firstMs = Math.min(Math.ceil(startMs / MINUTE_MS) * MINUTE_MS, endMs);
  const time = toIsoTime(clamp(wantedMs, firstMs, endMs));
  const { alerts } = await getJson(`api/past/${time}`);
  const scene = await getJson(`page/scene?${sceneQuery}&at=${time}`);
  return { startMs: firstMs, endMs, time, alerts: alerts.map(asOpen), scene };
}

export class LookBack {
  #picker;
  #handlers;
  #isOn = false;
  #timeMs = null;
  #sceneQuery = "";
  #moment = null;
  #isLoading = false;
  #isLoadDue = false;

  /** `onChange` is called when there is something else to draw, and `onSelectAlert` gets an alert of then. */
  constructor(picker, handlers) {
    this.#picker = picker;
    this.#handlers = handlers;
    byId("look-back").addEventListener("click", () => (this.#isOn ? this.stop() : this.#start()));
    byId("back-to-live").addEventListener("click", () => {
      this.stop();
      byId("look-back").focus();
    });
  }

  get isOn() {
    return this.#isOn;
  }

  /** The `time`, `scene` and `alerts` of the moment that is shown. `null` until the first has come. */
  get moment() {
    return this.#moment;
  }

  goTo(timeMs) {
    this.#timeMs = timeMs;
    this.#load();
  }

  /** The newest that has come. It is fetched again only for another query, and nothing live waits for it. */
  scene(query) {
    if (String(query) !== this.#sceneQuery) {
      this.#sceneQuery = String(query);
      this.#load();
    }
    return this.#moment?.scene ?? null;
  }

  stop() {
    if (this.#isOn) {
      this.#switch(false);
    }
  }

  #start() {
    this.#switch(true);
    this.#picker.focus();
    this.#load();
  }

  #switch(isOn) {
    this.#isOn = isOn;
    this.#timeMs = null;
    this.#moment = null;
    document.body.toggleAttribute("data-past", isOn);
    byId("look-back").ariaPressed = isOn;
    for (const id of ["time-line", "past", "past-alerts"]) {
      byId(id).hidden = !isOn;
    }
    showTitle("The past");
    this.#showAlerts([]);
    this.#handlers.onChange();
  }

  /** One moment at a time. Of those that are asked for meanwhile, only the last is fetched. */
  async #load() {
    this.#isLoadDue = true;
    if (this.#isLoading) {
      return;
    }
    this.#isLoading = true;
    while (this.#isOn && this.#isLoadDue) {
      this.#isLoadDue = false;
      await this.#loadOnce();
    }
    this.#isLoading = false;
  }

  async #loadOnce() {
    const askedMs = this.#timeMs;
    if (askedMs !== Date.parse(this.#moment?.time)) {
      setText(byId("past-note"), "Loading…");
    }
    try {
      const moment = await fetchMoment(askedMs, this.#sceneQuery);
      if (this.#isOn && this.#timeMs === askedMs) {
        this.#show(moment);
      }
    } catch (error) {
      setText(byId("past-note"), `It cannot be shown: ${error.message}`);
    }
  }

  #show(moment) {
    this.#moment = moment;
    this.#timeMs = Date.parse(moment.time);
    showTitle(`The past: ${formatTime(moment.time)}`);
    const ships = moment.scene ? "" : "No ship was heard then. ";
    setText(byId("past-note"), `${ships}The list of alerts is live.`);
    // The slider's days are counted back from the newest moment, so its ends hold still while it is used.
    const daysBack = Math.max(Math.ceil((moment.endMs - this.#timeMs) / SLIDER_MS) - 1, 0);
    const sliderEndMs = moment.endMs - daysBack * SLIDER_MS;
    this.#picker.show(Math.max(moment.startMs, sliderEndMs - SLIDER_MS), sliderEndMs, this.#timeMs);
    this.#showAlerts(moment.alerts);
    this.#handlers.onChange();
  }

  #showAlerts(alerts) {
    const [summary, list] = byId("past-alerts").children;
    setText(summary, `Alerts then: ${alerts.length}`);
    const select = (alert) => {
      // The open list would cover the ships.
      byId("past-alerts").open = false;
      summary.focus();
      this.#handlers.onSelectAlert(alert);
    };
    const makeItems = () => alerts.map((alert) => element("li", button(() => select(alert), headingOf(alert))));
    replaceChildrenIfChanged(list, alerts.map((alert) => alert.id).join(), makeItems);
  }
}
