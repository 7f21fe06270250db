/** The top of the page: the clock, the counts, the feeds, and the banner for problems. */

import { formatDayAndMinute, formatTime, formatZone, presentTime, secondsSince } from "wakecast/live/clock.js";
import { byId, element, setText } from "wakecast/shared/dom.js";
import { formatAge, formatNumber } from "wakecast/shared/format.js";

const FEED_PROBLEMS = {
  silent: "is silent",
  "no positions": "sends no positions",
  reconnecting: "is reconnecting",
  restarted: "was restarted",
  stopped: "is stopped",
};
const QUIET_AFTER_S = 20;
const LATE_AFTER_S = 120;

/** An empty text hides the banner. */
export function showWarning(text) {
  setText(byId("banner"), text);
  byId("banner").hidden = text === "";
}

/** It gives a time and no age, since a screen reader says the banner again whenever it changes. */
function describeFeedProblem(feed, now) {
  let text = `${feed.name} ${FEED_PROBLEMS[feed.state]}`;
  if (feed.problem) {
    text += ` (${feed.problem})`;
  }
  if (feed.state === "restarted") {
    return text;
  }
  const heard = new Date(Date.parse(now) - 1000 * feed.silent_s).toISOString();
  return `${text}: no report ${feed.reports > 0 ? `since ${formatDayAndMinute(heard)} ${formatZone()}` : "yet"}`;
}

/** Empty while all is well. */
export function describeProblems({ feeds, problems, now }) {
  const troubled = feeds.filter((feed) => feed.state in FEED_PROBLEMS);
  return [...troubled.map((feed) => describeFeedProblem(feed, now)), ...problems].join(". ");
}

/** A feed is green only while it gives reports. */
function judgeFeed({ state, reports, silent_s: silentS, delay_s: delayS }, isInContact) {
  if (!isInContact) {
    return { light: "red", summary: "not known" };
  }
  if (state !== "connected") {
    return { light: state === "connecting" ? "amber" : "red", summary: state };
  }
  if (reports === 0) {
    return { light: "amber", summary: "no report yet" };
  }
  if (silentS > QUIET_AFTER_S) {
    return { light: "amber", summary: `last report ${formatAge(silentS)}` };
  }
  if (delayS > LATE_AFTER_S) {
    return { light: "amber", summary: `reports from ${formatAge(delayS)}` };
  }
  return { light: "green", summary: `${formatNumber(reports)} reports` };
}

function feedBadge(feed, isInContact) {
  const { light, summary } = judgeFeed(feed, isInContact);
  const dropped = Object.entries(feed.dropped).map(([reason, count]) => `${formatNumber(count)} ${reason}`);
  const badge = element("span", `${feed.name}: ${summary}`);
  badge.dataset.light = light;
  badge.title = dropped.join(", ");
  return badge;
}

/** How long ago the newest report of any ship was. */
export function sinceNewestReportS({ time }) {
  return time ? Math.max(secondsSince(time), 0) : 0;
}

function describeCounts(status) {
  const counts = [`${formatNumber(status.ships)} ${status.ships === 1 ? "ship" : "ships"}`];
  counts.push(`${formatNumber(status.moving)} moving`);
  if (status.lost_ships > 0) {
    counts.push(`${formatNumber(status.lost_ships)} lost`);
  }
  // The age comes first, since a phone may cut the end off.
  const isOld = status.ships > 0 && sinceNewestReportS(status) > QUIET_AFTER_S;
  return (isOld ? `${formatAge(sinceNewestReportS(status))}: ` : "") + counts.join(", ");
}

export function showStatus(status, isInContact) {
  setText(byId("clock"), formatTime(presentTime()));
  setText(byId("counts"), status.time ? describeCounts(status) : "No ship has been heard yet");
  byId("feeds").replaceChildren(...status.feeds.map((feed) => feedBadge(feed, isInContact)));
}
