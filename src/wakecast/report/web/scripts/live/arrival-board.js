/** The board of arrivals: its filters, its rows, and how old they are. */

import { formatDayAndMinute, formatHourAndMinute, formatMinuteAfter, formatZone } from "wakecast/live/clock.js";
import { SteadyRows } from "wakecast/live/steady-rows.js";
import { byId, element, setText } from "wakecast/shared/dom.js";
import { formatAge, formatPercent } from "wakecast/shared/format.js";

const MAX_ROWS = 200;
const STALE_AFTER_S = 120;
// No forecast is certain, so none is rounded up to 100%.
const MAX_SHOWN_PROBABILITY = 0.99;
const M_PER_NAUTICAL_MILE = 1852;
const COLUMNS = ["time", "window", "ship", "place", "chance", "distance", "leaves", "declared"];

function keyOf({ mmsi, twin, place }) {
  return JSON.stringify([mmsi, twin, place]);
}

/** Crews often leave an old ETA in place, so it has its day unless that is today. */
function describeDeclared({ destination, eta, cutoff }) {
  if (!eta) {
    return destination ?? "";
  }
  return [destination, formatDayAndMinute(eta, cutoff)].filter(Boolean).join(", ");
}

function describeArrival(arrival) {
  const texts = {
    time: "inside",
    ship: arrival.name ?? String(arrival.mmsi),
    place: arrival.place,
    leaves: arrival.leaves ? formatHourAndMinute(arrival.leaves) : "",
    declared: describeDeclared(arrival),
  };
  if (!arrival.inside) {
    texts.time = formatHourAndMinute(arrival.time);
    texts.window = `${formatHourAndMinute(arrival.earliest)}–${formatMinuteAfter(arrival.latest)}`;
    texts.chance = formatPercent(Math.min(arrival.probability, MAX_SHOWN_PROBABILITY));
    texts.distance = `${(arrival.distance_m / M_PER_NAUTICAL_MILE).toFixed(1)} NM`;
  }
  return texts;
}

function describeSpan(seconds) {
  return seconds % 3600 === 0 ? `${seconds / 3600} h` : `${Math.round(seconds / 60)} min`;
}

function makeRow() {
  const cells = COLUMNS.map((column) => {
    const text = element(column === "ship" ? "button" : "span");
    const cell = element("td", text);
    cell.className = column;
    return cell;
  });
  const row = element("tr", ...cells);
  row.querySelector("button").type = "button";
  return row;
}

export class ArrivalBoard {
  #rows = new SteadyRows(byId("arrivals"));
  #arrivalsByRow = new WeakMap();
  #shownQuery = null;

  /** `onSelect` gets the chosen row, `onPlace` the chosen name or "", and `onFilter` nothing. */
  constructor(placeNames, { onSelect, onPlace, onFilter }) {
    const sorted = placeNames.toSorted(new Intl.Collator(undefined, { numeric: true }).compare);
    byId("board-place").append(...sorted.map((name) => new Option(name, name)));
    byId("board-place").addEventListener("change", (event) => onPlace(event.target.value));
    byId("board-filters").addEventListener("change", onFilter);
    byId("arrivals").addEventListener("click", (event) => {
      const row = event.target.closest("tr");
      if (row) {
        onSelect(this.#arrivalsByRow.get(row));
      }
    });
    byId("board").hidden = false;
  }

  /** For `api/arrivals`. */
  get query() {
    const choice = byId("board-show").value;
    const query = new URLSearchParams({ limit: MAX_ROWS, inside: choice === "inside" });
    if (choice !== "inside") {
      query.set("min_probability", choice);
    }
    if (byId("board-place").value) {
      query.set("place", byId("board-place").value);
    }
    return query.toString();
  }

  /** `arrivals` is the answer to `query`. */
  show(arrivals, query, status, selectedMmsis) {
    if (query !== this.#shownQuery) {
      this.#shownQuery = query;
      this.#rows.clear();
    }
    const fillRow = (row, arrival) => this.#fillRow(row, arrival, selectedMmsis);
    this.#rows.show(new Map(arrivals.map((arrival) => [keyOf(arrival), arrival])), { makeRow, fillRow });
    this.showAge(status.arrivals_age_s);
    setText(byId("board-zone"), formatZone());
    setText(byId("board-span"), `in the next ${describeSpan(status.arrivals_within_s)}`);
    setText(byId("board-note"), this.#describeCount(arrivals.length, status));
  }

  #fillRow(row, arrival, selectedMmsis) {
    this.#arrivalsByRow.set(row, arrival);
    const texts = describeArrival(arrival);
    for (const cell of row.cells) {
      const text = texts[cell.className] ?? "";
      setText(cell.firstChild, text);
      // The whole of a text that is cut short.
      cell.title = text;
    }
    row.setAttribute("aria-current", selectedMmsis.includes(String(arrival.mmsi)));
  }

  showAge(ageS) {
    const age = ageS === null ? "" : `From ${formatAge(ageS)}`;
    setText(byId("board-age"), this.#rows.isHeld ? `${age}, held` : age);
    byId("board-age").toggleAttribute("data-stale", ageS > STALE_AFTER_S);
  }

  #describeCount(count, status) {
    if (status.arrivals_age_s === null) {
      return status.ships > 0 ? "The first arrivals are being computed." : "No ship has been heard yet.";
    }
    if (count === 0) {
      return byId("board-show").value === "inside" ? "No ship is inside." : "No ship is this likely to arrive.";
    }
    return count === MAX_ROWS ? `These are the first ${MAX_ROWS}. Choose a place to see more.` : "";
  }
}
