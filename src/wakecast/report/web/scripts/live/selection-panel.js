/** The top of the panel for what is selected: its buttons, the opened alert in full, and the age of each ship. */

import { HULL_COLORS } from "wakecast/live/alert-drawing.js";
import { describeTiming, headingOf, isUnconfirmed, shipNamesOf } from "wakecast/live/alert-text.js";
import { formatTime } from "wakecast/live/clock.js";
import { byId, element, replaceChildrenIfChanged, setText } from "wakecast/shared/dom.js";
import { formatAge } from "wakecast/shared/format.js";
import { legendEntry } from "wakecast/shared/legend.js";

function describeHulls(alert) {
  const names = shipNamesOf(alert);
  return alert.hulls.map(({ length_m: lengthM, beam_m: beamM, heading }, ship) => {
    const size = `${Math.round(lengthM)} × ${Math.round(beamM)} m`;
    return `${names[ship]}: ${size}${heading === null ? ", no heading, so only its beam is drawn" : ""}`;
  });
}

function showAlert(alert) {
  const asOf = alert.closed || isUnconfirmed(alert) ? `As of ${formatTime(alert.found)}:` : "";
  setText(byId("opened-title"), headingOf(alert));
  setText(byId("opened-timing"), describeTiming(alert));
  setText(byId("opened-reason"), `${asOf} ${alert.reason}`);
  const hulls = describeHulls(alert);
  const makeKey = () => hulls.map((text, ship) => legendEntry(text, { background: HULL_COLORS[ship] }));
  replaceChildrenIfChanged(byId("opened-hulls"), hulls.join(), makeKey);
}

function describeAge({ mmsi, name, ageS }) {
  if (ageS === undefined) {
    return `${name ?? `Ship ${mmsi}`} is not heard now.`;
  }
  return `${name ?? mmsi} was last heard ${formatAge(ageS)}.`;
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    byId("link-note").replaceChildren("The link is copied.");
  } catch {
    // A page on plain HTTP has no clipboard.
    const box = Object.assign(element("input"), { value: location.href, readOnly: true, ariaLabel: "The link" });
    byId("link-note").replaceChildren("Copy this link:", box);
    box.select();
  }
}

export class SelectionPanel {
  constructor({ onDeselect, onZoomToHulls }) {
    byId("deselect").addEventListener("click", onDeselect);
    byId("zoom-to-hulls").addEventListener("click", onZoomToHulls);
    byId("copy-link").addEventListener("click", copyLink);
  }

  /** For a new selection. */
  reset() {
    byId("link-note").replaceChildren();
    byId("selection").scrollTop = 0;
  }

  /** On a phone it is below the alerts. */
  scrollIntoView() {
    byId("selection").scrollIntoView({ block: "nearest" });
  }

  /** `alert` is `null` if none is opened, or `alertId` is not known. Each ship has `mmsi`, `name` and `ageS`. */
  show(alertId, alert, ships) {
    const isEmpty = alertId === null && ships.length === 0;
    byId("selection-hint").hidden = !isEmpty;
    byId("selection-buttons").hidden = isEmpty;
    byId("opened").hidden = !alert;
    byId("zoom-to-hulls").hidden = !alert?.hulls.length;
    if (alert) {
      showAlert(alert);
    }
    const isUnknown = alertId !== null && !alert;
    setText(byId("selection-note"), isUnknown ? `This watch has no alert ${alertId}.` : ships.map(describeAge).join(" "));
  }
}
