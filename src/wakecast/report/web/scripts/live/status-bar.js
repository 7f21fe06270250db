/** The top of the page: the clock, the counts, the feeds, and the banner for problems. */

import { formatTime } from "wakecast/live/clock.js";
import { byId, element } from "wakecast/shared/dom.js";
import { formatAge, formatNumber } from "wakecast/shared/format.js";

const FEED_PROBLEMS = {
  silent: "is silent",
  "no positions": "sends no positions",
  reconnecting: "is reconnecting",
  restarted: "was restarted",
  stopped: "is stopped",
};

/** An empty text hides the banner. */
export function showWarning(text) {
  const banner = byId("banner");
  // A screen reader would read the same warning aloud each time that it is set.
  if (banner.textContent !== text) {
    banner.textContent = text;
    banner.hidden = text === "";
  }
}

function describeFeedProblem(feed) {
  let text = `${feed.name} ${FEED_PROBLEMS[feed.state]}`;
  if (feed.problem) {
    text += ` (${feed.problem})`;
  }
  if (feed.state !== "restarted") {
    text += `: no report since ${formatAge(feed.silent_s)}`;
  }
  return text;
}

function feedBadge(feed) {
  const summary = feed.state === "connected" ? `${formatNumber(feed.reports)} reports` : feed.state;
  const dropped = Object.entries(feed.dropped).map(([reason, count]) => `${formatNumber(count)} ${reason}`);
  const badge = element("span", `${feed.name}: ${summary}`);
  badge.dataset.state = feed.state;
  badge.title = dropped.join(", ");
  return badge;
}

export function showStatus(status) {
  byId("clock").textContent = status.time ? formatTime(status.time) : "No ship has been heard yet";
  const lost = status.lost_ships > 0 ? `, ${formatNumber(status.lost_ships)} lost` : "";
  byId("counts").textContent = `${formatNumber(status.ships)} ships, ${formatNumber(status.moving)} moving${lost}`;
  byId("feeds").replaceChildren(...status.feeds.map(feedBadge));

  const feedProblems = status.feeds.filter((feed) => feed.state in FEED_PROBLEMS).map(describeFeedProblem);
  showWarning([...feedProblems, ...status.problems].join(". "));
}
