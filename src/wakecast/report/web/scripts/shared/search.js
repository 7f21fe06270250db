/** Finds ships or events by what is typed into a search box. */

import { formatNumber } from "wakecast/shared/format.js";

function simplify(text) {
  return text.trim().replace(/\s+/g, " ").toLowerCase();
}

/** The ways in which a name can match, the best first. */
const MATCHES = [
  (name, wanted) => name === wanted,
  (name, wanted) => name.startsWith(wanted),
  (name, wanted) => name.includes(` ${wanted}`),
  (name, wanted) => name.includes(wanted),
];

/** The items that match, exact matches first, and otherwise in their order. `namesOf` gives an item's texts. */
export function findMatches(items, query, namesOf) {
  const wanted = simplify(query);
  if (!wanted) {
    return items;
  }
  const ranks = MATCHES.map(() => []);
  for (const item of items) {
    const names = namesOf(item).map(simplify);
    const rank = MATCHES.findIndex((matches) => names.some((name) => matches(name, wanted)));
    ranks[rank]?.push(item);
  }
  return ranks.flat();
}

/** Says that there are more matches than are listed, or nothing. */
export function describeUnlisted(matchCount, maxListed) {
  return matchCount > maxListed ? `${formatNumber(matchCount - maxListed)} more: type more to find them.` : "";
}

/** Enter in the box chooses the first result. The arrow keys, Home and End move through the results. */
export function addSearchKeys(searchBox, results) {
  searchBox.addEventListener("keydown", (event) => {
    // An input method for Chinese or Japanese uses these keys to finish a word.
    if (event.isComposing) {
      return;
    }
    if (event.key === "Enter") {
      results.querySelector("button")?.click();
    } else if (event.key === "ArrowDown") {
      event.preventDefault();
      results.querySelector("button")?.focus();
    }
  });
  results.addEventListener("keydown", (event) => {
    const stops = [searchBox, ...results.querySelectorAll("button")];
    const index = stops.indexOf(event.target);
    const next = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 1, End: stops.length - 1 }[event.key];
    if (next !== undefined) {
      event.preventDefault();
      stops[next]?.focus();
    }
  });
}
