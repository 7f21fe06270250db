/** Starts the live page, and keeps its parts up to date. */

import { Alarm } from "wakecast/live/alarm.js";
import { AlertList } from "wakecast/live/alert-list.js";
import { isDistress, mmsisOf } from "wakecast/live/alert-text.js";
import { ArrivalBoard } from "wakecast/live/arrival-board.js";
import { secondsSince, setPresent } from "wakecast/live/clock.js";
import { keepFocus } from "wakecast/live/focus.js";
import { readLink, writeLink } from "wakecast/live/links.js";
import { LiveMap } from "wakecast/live/live-map.js";
import { LostShips } from "wakecast/live/lost-ships.js";
import { SelectionPanel } from "wakecast/live/selection-panel.js";
import { followStatus, getJson, sendJson } from "wakecast/live/server.js";
import { applyZone, startSettings } from "wakecast/live/settings.js";
import { showShipDetails } from "wakecast/live/ship-details.js";
import { ShipSearch } from "wakecast/live/ship-search.js";
import { showSnoozeControls, showSnoozes, showSuppressed } from "wakecast/live/snoozes.js";
import { describeProblems, showStatus, showWarning, sinceNewestReportS } from "wakecast/live/status-bar.js";
import { TimeLine } from "wakecast/live/time-line.js";

const BASEMAP_MAX_AGE_MS = 120_000;
const OUTGROWN_BASEMAP_MAX_AGE_MS = 10_000;
const STATUS_MAX_AGE_MS = 20_000;
// A status comes each second. When none does, the page itself must let things grow old.
const STATUS_OVERDUE_MS = 2000;
const AGEING_MS = 1000;

const timeLine = new TimeLine({ onChange: showOtherTime, onSelectAlert: selectPastAlert });
const { past } = timeLine;
const lostShips = new LostShips();
const search = new ShipSearch(selectAndZoom);
const alarm = new Alarm(openAlert);
const alertList = new AlertList({ onOpen: openAlert, onAcknowledge: acknowledge, onSort: showAlerts });
const selectionPanel = new SelectionPanel({
  onDeselect: () => select([]),
  onZoomToHulls: () => liveMap?.zoomToHulls(latestAlerts.opened),
});

// There is no map until the first ship has been heard.
let liveMap = null;
let areas = null;
let arePlacesDue = true;
// There is no board without places.
let board = null;
let latestStatus = null;
let basemapReceivedAt = 0;
let statusReceivedAt = Date.now();
let isInContact = true;
let latestAlerts = null;
let openedAlertId = null;
let isAlertZoomDue = false;
let selectedMmsis = [];
let mmsiToZoomTo = null;
let isRefreshing = false;
let isRefreshDue = false;

function select(mmsis, alertId = null) {
  selectedMmsis = mmsis;
  openedAlertId = alertId;
  mmsiToZoomTo = null;
  isAlertZoomDue = alertId !== null;
  writeLink({ mmsi: mmsis[0], alertId });
  selectionPanel.reset();
  refresh();
}

function selectOnMap(mmsis) {
  select(mmsis);
  if (mmsis.length > 0 && liveMap) {
    // The name shows at once, and the forecast when the server has sent it.
    selectionPanel.show(null, null, mmsis.map(findShip));
    selectionPanel.scrollIntoView();
    // If it fails, the next round of requests says so.
    showPickedShips().catch(() => {});
  }
}

/** Ahead of the round of requests, which takes long with many ships. */
async function showPickedShips() {
  if (past.isOn) {
    return;
  }
  const asked = selectedMmsis;
  const ships = await getJson(`page/selected?${sceneQuery()}`);
  if (asked === selectedMmsis && ships.length > 0) {
    liveMap.setSelectedShips(ships);
    showShipDetails(ships, [], () => select([]));
  }
}

function selectAndZoom(mmsi) {
  selectOnMap([mmsi]);
  // The zoom has to wait for the ship's forecast.
  mmsiToZoomTo = mmsi;
}

/** A zoom that still waits for its forecast must not undo "Show all ships". */
function cancelZoom() {
  mmsiToZoomTo = null;
}

/** An opened alert is live, so it has no place on a map of the past. */
function showOtherTime() {
  if (past.isOn && openedAlertId !== null) {
    select(selectedMmsis);
  }
  refresh();
}

function selectPastAlert(alert) {
  select(isDistress(alert) ? [] : mmsisOf(alert));
  liveMap?.zoomToAlert(alert);
}

function openAlert(alertId) {
  past.stop();
  select([], alertId);
}

function followLink() {
  const { mmsi, alertId } = readLink();
  if (alertId !== null) {
    openAlert(alertId);
  } else if (mmsi !== null) {
    selectAndZoom(mmsi);
  }
}

/** `null` until it has been fetched. */
function openedAlert() {
  return latestAlerts?.opened?.id === openedAlertId ? latestAlerts.opened : null;
}

function findShip(mmsi) {
  const isIt = (ship) => ship.mmsi === mmsi;
  return liveMap?.ships.find(isIt) ?? liveMap?.lostShips.find(isIt) ?? { mmsi };
}

function selectArrival(arrival) {
  past.stop();
  select([String(arrival.mmsi)]);
  liveMap?.zoomToArrival(arrival);
}

/** A failure gets a dialog, since the operator must not believe that it worked. */
async function change(method, path, body) {
  try {
    await sendJson(method, path, body);
  } catch (error) {
    window.alert(`That did not work (${error.message})`);
  }
  refresh();
}

function acknowledge(alertId, isSeen) {
  change(isSeen ? "POST" : "DELETE", `api/alerts/${alertId}/acknowledge`);
}

function snooze(mmsi, duration) {
  change("PUT", `api/snoozes/${encodeURIComponent(mmsi)}`, { duration });
}

function endSnooze(mmsi) {
  change("DELETE", `api/snoozes/${encodeURIComponent(mmsi)}`);
}

async function loadPlaces() {
  const { features: places } = await getJson("api/places");
  const { features: exemptZones } = await getJson("api/exempt");
  arePlacesDue = false;
  if (areas) {
    // The server may have been started again with other places.
    if (JSON.stringify({ places, exemptZones }) !== JSON.stringify(areas)) {
      location.reload();
    }
    return;
  }
  areas = { places, exemptZones };
  if (places.length > 0) {
    const names = places.map((place) => place.properties.name);
    const onPlace = (name) => liveMap?.zoomToPlace(name);
    board = new ArrivalBoard(names, { onSelect: selectArrival, onPlace, onFilter: refresh });
  }
}

async function refreshBoard() {
  const query = board.query;
  board.show(await getJson(`api/arrivals?${query}`), query, latestStatus, selectedMmsis);
}

async function refreshBasemap() {
  const maxAgeMs = liveMap?.hasShipsOutsideBasemap() ? OUTGROWN_BASEMAP_MAX_AGE_MS : BASEMAP_MAX_AGE_MS;
  if (Date.now() - basemapReceivedAt <= maxAgeMs) {
    return;
  }
  const needsPastCoast = past.moment && (!liveMap || liveMap.hasShipsOutsideBasemap());
  if (past.isOn && !needsPastCoast) {
    return;
  }
  const basemap = await getJson(past.isOn ? `page/chart?at=${past.moment.time}` : "page/chart");
  if (!basemap) {
    return;
  }
  basemapReceivedAt = Date.now();
  if (liveMap) {
    liveMap.setBasemap(basemap);
  } else {
    liveMap = new LiveMap(basemap, areas, { onMove: refresh, onSelect: selectOnMap, onShowAll: cancelZoom });
  }
}

function sceneQuery() {
  const query = new URLSearchParams({ middle: liveMap.middleLon });
  for (const mmsi of selectedMmsis) {
    query.append("selected", mmsi);
  }
  const box = liveMap.viewBox();
  if (box) {
    query.set("bbox", box);
  }
  return query;
}

async function refreshScene() {
  const asked = selectedMmsis;
  const isPast = past.isOn;
  const scene = isPast ? past.scene(sceneQuery()) : await getJson(`page/scene?${sceneQuery()}`);
  const selectedShips = scene?.selected ?? [];
  const lost = isPast ? [] : await lostShips.all(latestStatus);
  const selectedLost = isPast ? [] : await lostShips.withRegions(selectedMmsis);
  if (asked !== selectedMmsis) {
    // It would undo a newer pick. Another round is due.
    return;
  }
  liveMap.setScene(scene, latestStatus.own);
  liveMap.setLostShips(lost, selectedLost);
  liveMap.showOpenedAlert(openedAlert());
  search.setShips([...liveMap.ships, ...liveMap.lostShips]);
  showShipDetails(selectedShips, selectedLost, () => select([]));
  const nameOf = (mmsi) => findShip(mmsi).name;
  // One slip on own ship's button would silence every collision alert.
  const others = selectedMmsis.filter((mmsi) => mmsi !== String(latestStatus.own));
  const named = others.map((mmsi) => ({ mmsi, name: nameOf(mmsi) }));
  showSnoozeControls(isPast ? [] : named, snooze);

  if (isAlertZoomDue && openedAlert()) {
    isAlertZoomDue = false;
    liveMap.zoomToAlert(openedAlert());
  }
  const shipToZoomTo = selectedShips.find((ship) => String(ship.report.mmsi) === mmsiToZoomTo);
  if (shipToZoomTo) {
    mmsiToZoomTo = null;
    liveMap.zoomToForecast(shipToZoomTo);
  }
  const lostToZoomTo = selectedLost.find((ship) => String(ship.mmsi) === mmsiToZoomTo);
  if (lostToZoomTo) {
    mmsiToZoomTo = null;
    liveMap.zoomToLostShip(lostToZoomTo);
  }
}

async function refreshAlerts() {
  const askedId = openedAlertId;
  const paths = [askedId === null ? "page/alerts" : `page/alerts?opened=${askedId}`, "api/beacons", "api/snoozes"];
  const [alerts, beacons, snoozes] = await Promise.all(paths.map(getJson));
  const isNewlyOpened = alerts.opened && alerts.opened.id !== latestAlerts?.opened?.id;
  latestAlerts = { ...alerts, askedId, beacons };
  const opened = openedAlert();
  if (opened) {
    // The ships of a closed alert are elsewhere by now.
    selectedMmsis = opened.closed || isDistress(opened) ? [] : mmsisOf(opened);
  }
  alarm.noticeAlerts(alerts.listed);
  showAlerts();
  if (isNewlyOpened) {
    alertList.revealOpened();
  }
  showSnoozes(snoozes, endSnooze);
}

function showAlerts() {
  alertList.show(latestAlerts, openedAlertId);
  if (latestAlerts.askedId === openedAlertId) {
    selectionPanel.show(openedAlertId, openedAlert(), selectedMmsis.map(findShip));
  }
}

/** The map, the alerts and the selection, with their ages as of now. */
function showShips() {
  liveMap?.setSinceNewestReport(past.isOn ? 0 : sinceNewestReportS(latestStatus));
  liveMap?.setAlerts(past.isOn ? (past.moment?.alerts ?? []) : latestAlerts.listed);
  liveMap?.setBeacons(past.isOn ? [] : latestAlerts.beacons);
  liveMap?.drawFleet();
  showAlerts();
}

/** One round of requests at a time: a slow machine shows fewer updates, and never old ones. */
async function refresh() {
  if (isRefreshing || !latestStatus) {
    isRefreshDue = true;
    return;
  }
  isRefreshing = true;
  isRefreshDue = false;
  try {
    if (arePlacesDue) {
      await loadPlaces();
    }
    await refreshAlerts();
    await refreshBasemap();
    if (liveMap) {
      await refreshScene();
    }
    showShips();
    if (board) {
      await refreshBoard();
    }
  } catch (error) {
    showWarning(`The page could not be updated (${error.message})`);
  } finally {
    isRefreshing = false;
  }
  if (isRefreshDue) {
    refresh();
  }
}

function warn(text) {
  showWarning(text);
  alarm.noticeTrouble(text);
}

function ageWithoutServer() {
  const waitedMs = Date.now() - statusReceivedAt;
  if (!latestAlerts || waitedMs < STATUS_OVERDUE_MS) {
    return;
  }
  if (liveMap && isInContact && waitedMs > STATUS_MAX_AGE_MS) {
    isInContact = false;
    warn("The server has fallen behind: this map is out of date");
  }
  showStatus(latestStatus, isInContact);
  showShips();
  if (latestStatus.arrivals_age_s !== null) {
    board?.showAge(latestStatus.arrivals_age_s + secondsSince(latestStatus.now));
  }
}

function showLatestStatus() {
  applyZone(latestStatus.utc_offset_s);
  showStatus(latestStatus, isInContact);
  refresh();
}

keepFocus();
startSettings(() => latestStatus && showLatestStatus());
followLink();
window.addEventListener("hashchange", followLink);
setInterval(ageWithoutServer, AGEING_MS);
followStatus({
  onStatus(status) {
    statusReceivedAt = Date.now();
    latestStatus = status;
    isInContact = true;
    setPresent(status);
    showLatestStatus();
    warn(describeProblems(status));
    showSuppressed(status);
    timeLine.show(status);
  },
  onLost() {
    arePlacesDue = true;
    isInContact = false;
    warn("No contact with the server: this map is out of date");
  },
});
