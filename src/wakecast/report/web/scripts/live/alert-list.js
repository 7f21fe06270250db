/** The list of alerts, their count in the heading and in the browser's tab, and the banner for distress. */

import {
  describePeriod,
  describeTiming,
  headingOf,
  isDistress,
  isUnconfirmed,
  stateOf,
} from "wakecast/live/alert-text.js";
import { SteadyRows } from "wakecast/live/steady-rows.js";
import { button, byId, element, replaceChildrenIfChanged, setText } from "wakecast/shared/dom.js";

const PAGE_TITLE = document.title;
// A new alert must not wait long for its place.
const HOLD_MS = 10_000;
const DOUBLE_CLICK_MS = 600;

function isNew(alert) {
  return stateOf(alert) === "new";
}

/** The button turns into its own opposite, so a double click or a held key must count once. */
function singleActionButton(onAction) {
  let clickedAt = -Infinity;
  const made = button((event) => {
    const isByKey = event.detail === 0;
    const isRepeat = event.detail > 1 || event.timeStamp - clickedAt < DOUBLE_CLICK_MS;
    clickedAt = event.timeStamp;
    if (isByKey || !isRepeat) {
      onAction();
    }
  });
  made.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") {
      event.preventDefault();
    }
  });
  return made;
}

function fillRow(row, alert, isOpened) {
  const [openButton, acknowledgeButton] = row.children;
  row.dataset.state = stateOf(alert);
  row.toggleAttribute("data-at-place", Boolean(alert.place));
  row.toggleAttribute("data-distress", isDistress(alert));
  row.toggleAttribute("data-unconfirmed", isUnconfirmed(alert));
  openButton.ariaCurrent = String(isOpened);
  // The whole of a text that is cut short.
  openButton.title = headingOf(alert);
  setText(row.querySelector("b"), headingOf(alert));
  setText(row.querySelector("strong"), describeTiming(alert));
  setText(row.querySelector(".reason"), alert.reason);
  setText(row.querySelector("small"), describePeriod(alert) + (stateOf(alert) === "seen" ? ", acknowledged" : ""));
  if (alert.closed && document.activeElement === acknowledgeButton) {
    openButton.focus({ preventScroll: true });
  }
  acknowledgeButton.hidden = Boolean(alert.closed);
  setText(acknowledgeButton, alert.acknowledged ? "Undo" : "Acknowledge");
  acknowledgeButton.ariaLabel = `${alert.acknowledged ? "Undo acknowledging" : "Acknowledge"} ${headingOf(alert)}`;
}

export class AlertList {
  #rows = new SteadyRows(byId("alerts"), HOLD_MS);
  #alertsByRow = new WeakMap();
  #handlers;

  /** `onOpen` gets an alert's id, `onAcknowledge` its id and whether it is to be seen, and `onSort` nothing. */
  constructor(handlers) {
    this.#handlers = handlers;
    byId("newest").addEventListener("click", () => {
      this.#rows.release();
      handlers.onSort();
      byId("alerts").scrollTop = 0;
      byId("alerts").querySelector("button").focus();
    });
  }

  /** The first argument is the answer of `page/alerts`. */
  show({ listed, openCount }, openedId) {
    this.#rows.show(new Map(listed.map((alert) => [alert.id, alert])), {
      makeRow: () => this.#makeRow(),
      fillRow: (row, alert) => {
        this.#alertsByRow.set(row, alert);
        fillRow(row, alert, alert.id === openedId);
      },
      pinnedKey: openedId,
    });
    const newCount = listed.filter(isNew).length;
    setText(byId("alert-count"), openCount === 0 ? "none open" : `${openCount} open`);
    document.title = newCount > 0 ? `(${newCount}) ${PAGE_TITLE}` : PAGE_TITLE;

    const waitingCount = listed.filter((alert) => isNew(alert) && this.#rows.isWaitingAtEnd(alert.id)).length;
    byId("newest").hidden = waitingCount === 0;
    setText(byId("newest"), `Show ${waitingCount} new`);
    this.#showDistress(listed.filter((alert) => isDistress(alert) && isNew(alert)));
  }

  /** For an alert that was opened by a link, a notification or the banner. */
  revealOpened() {
    const list = byId("alerts");
    const row = list.querySelector('[aria-current="true"]')?.parentElement;
    const topPx = row ? row.offsetTop - list.scrollTop : 0;
    if (row && (topPx + row.offsetHeight <= 0 || topPx >= list.clientHeight)) {
      list.scrollTop = row.offsetTop;
    }
  }

  #makeRow() {
    const row = element("li");
    const alert = () => this.#alertsByRow.get(row);
    const reason = Object.assign(element("span"), { className: "reason" });
    const text = element("span", element("strong"), " ", reason);
    const openButton = button(() => this.#handlers.onOpen(alert().id), element("b"), text, element("small"));
    const acknowledgeButton = singleActionButton(() => this.#handlers.onAcknowledge(alert().id, !alert().acknowledged));
    acknowledgeButton.className = "small acknowledge";
    row.append(openButton, acknowledgeButton);
    return row;
  }

  /** Above the map until it is acknowledged, since the list may be out of sight on a phone. */
  #showDistress(calls) {
    const [first] = calls;
    const more = calls.length > 1 ? `, and ${calls.length - 1} more` : "";
    const text = first ? headingOf(first) + more : "";
    const makeBanner = () => (first ? [button(() => this.#handlers.onOpen(first.id), text)] : []);
    replaceChildrenIfChanged(byId("distress"), `${first?.id} ${text}`, makeBanner);
  }
}
