/** Starts the live page, and keeps its parts up to date. */

import { isDistress, MAX_ALERTS, showAlerts } from "wakecast/live/alert-list.js";
import { ArrivalBoard } from "wakecast/live/arrival-board.js";
import { setZone } from "wakecast/live/clock.js";
import { LiveMap, mmsisOf } from "wakecast/live/live-map.js";
import { LostShips } from "wakecast/live/lost-ships.js";
import { ReplayControls } from "wakecast/live/replay-controls.js";
import { followStatus, getJson, sendJson } from "wakecast/live/server.js";
import { showShipDetails } from "wakecast/live/ship-details.js";
import { ShipSearch } from "wakecast/live/ship-search.js";
import { showSnoozeControls, showSnoozes, showSuppressed } from "wakecast/live/snoozes.js";
import { showStatus, showWarning } from "wakecast/live/status-bar.js";

const BASEMAP_MAX_AGE_MS = 120_000;
const OUTGROWN_BASEMAP_MAX_AGE_MS = 10_000;
const STATUS_MAX_AGE_MS = 20_000;
const STATUS_CHECK_MS = 2000;

const replayControls = new ReplayControls();
const lostShips = new LostShips();
const search = new ShipSearch(selectSearchResult);

// There is no map until the first ship has been heard.
let liveMap = null;
let areas = null;
let arePlacesDue = true;
// There is no board without places.
let board = null;
let latestStatus = null;
let basemapReceivedAt = 0;
let statusReceivedAt = Date.now();
let latestAlerts = [];
let selectedMmsis = [];
let mmsiToZoomTo = null;
let isRefreshing = false;
let isRefreshDue = false;

function select(mmsis) {
  selectedMmsis = mmsis;
  refresh();
}

function selectSearchResult(mmsi) {
  // The zoom has to wait for the ship's forecast.
  mmsiToZoomTo = mmsi;
  select([mmsi]);
}

function selectAlert({ id }) {
  // The list keeps its buttons while a ship or a beacon moves on.
  const alert = latestAlerts.find((latest) => latest.id === id);
  select(isDistress(alert) ? [] : mmsisOf(alert));
  liveMap?.zoomToAlert(alert);
}

function selectArrival(arrival) {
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

function acknowledge(alert) {
  change("POST", `api/alerts/${alert.id}/acknowledge`);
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
  const basemap = await getJson("page/chart");
  if (!basemap) {
    return;
  }
  basemapReceivedAt = Date.now();
  if (liveMap) {
    liveMap.setBasemap(basemap);
  } else {
    liveMap = new LiveMap(basemap, areas, { onMove: refresh, onSelect: select });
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
  const scene = await getJson(`page/scene?${sceneQuery()}`);
  const selectedShips = scene?.selected ?? [];
  const lost = await lostShips.all(latestStatus);
  const selectedLost = await lostShips.withRegions(selectedMmsis);
  liveMap.setScene(scene, latestStatus.own);
  liveMap.setLostShips(lost, selectedLost);
  search.setShips([...liveMap.ships, ...liveMap.lostShips]);
  showShipDetails(selectedShips, selectedLost, () => select([]));
  const nameOf = (mmsi) => liveMap.ships.find((ship) => ship.mmsi === mmsi)?.name;
  // One slip on own ship's button would silence every collision alert.
  const others = selectedMmsis.filter((mmsi) => mmsi !== String(latestStatus.own));
  const named = others.map((mmsi) => ({ mmsi, name: nameOf(mmsi) }));
  showSnoozeControls(named, snooze);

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
  const paths = [`api/alerts?limit=${MAX_ALERTS}`, "api/beacons", "api/snoozes"];
  const [alerts, beacons, snoozes] = await Promise.all(paths.map(getJson));
  latestAlerts = alerts;
  showAlerts(alerts, { onSelect: selectAlert, onAcknowledge: acknowledge });
  showSnoozes(snoozes, endSnooze);
  liveMap?.setAlerts(alerts);
  liveMap?.setBeacons(beacons);
}

/** One round of requests at a time: a slow machine shows fewer updates, and never old ones. */
async function refresh() {
  if (isRefreshing) {
    isRefreshDue = true;
    return;
  }
  isRefreshing = true;
  isRefreshDue = false;
  try {
    if (arePlacesDue) {
      await loadPlaces();
    }
    await refreshBasemap();
    if (liveMap) {
      await refreshScene();
    }
    await refreshAlerts();
    liveMap?.drawFleet();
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

function warnIfStatusIsOld() {
  if (liveMap && Date.now() - statusReceivedAt > STATUS_MAX_AGE_MS) {
    showWarning("The server has fallen behind: this map is out of date");
  }
}

setInterval(warnIfStatusIsOld, STATUS_CHECK_MS);
followStatus({
  onStatus(status) {
    statusReceivedAt = Date.now();
    latestStatus = status;
    setZone(status);
    showStatus(status);
    showSuppressed(status);
    replayControls.show(status.replay);
    refresh();
  },
  onLost() {
    arePlacesDue = true;
    showWarning("No contact with the server: this map is out of date");
  },
});
