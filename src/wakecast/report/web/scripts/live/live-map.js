/** The map of the live page: the coast, the places, the fleet, and the selected ships. */

import { drawAlert, drawHulls } from "wakecast/live/alert-drawing.js";
import { isDistress, isUnconfirmed, mmsisOf } from "wakecast/live/alert-text.js";
import { formatHourAndMinute } from "wakecast/live/clock.js";
import { FleetLayer, TYPE_COLORS } from "wakecast/live/fleet-layer.js";
import { Framing } from "wakecast/live/framing.js";
import { drawLostShip } from "wakecast/live/lost-ships.js";
import { OwnShipFollower } from "wakecast/live/own-ship.js";
import { readPlace } from "wakecast/live/place-drawing.js";
import { CoastLayer } from "wakecast/shared/coast-layer.js";
import { element } from "wakecast/shared/dom.js";
import { formatAge } from "wakecast/shared/format.js";
import { toBounds, unpackLine } from "wakecast/shared/geometry.js";
import { addLegend, legendEntry } from "wakecast/shared/legend.js";
import { createMap, zoomTo } from "wakecast/shared/map.js";
import { drawShip, forecastBounds } from "wakecast/shared/ship-layer.js";
import { USED_WATER_STYLE } from "wakecast/shared/styles.js";

const LEGEND_LINES = ["passage", "route", "past", "deadReckoning", "forecast"];
const ZOOMS = {
  start: { maxZoom: 13, paddingPx: 30 },
  forecast: { maxZoom: 13, paddingPx: 60 },
  lostShip: { maxZoom: 13, paddingPx: 40 },
  place: { maxZoom: 13, paddingPx: 30 },
  alertOfOneShip: { maxZoom: 13, paddingPx: 60 },
  alertOfTwoShips: { maxZoom: 16, paddingPx: 60 },
  hulls: { maxZoom: 18, paddingPx: 50 },
};
// Lines are fetched for this much more than the view, as a share of its size, so that a short drag shows them.
const VIEW_MARGIN = 0.3;

function shipTypeLegend() {
  const entries = Object.entries(TYPE_COLORS).map(([type, color]) => legendEntry(type, { background: color }));
  const legend = element("div", ...entries);
  legend.className = "types";
  return legend;
}

function lostShipLegend() {
  const entry = legendEntry("lost ship, at its likeliest position", {});
  Object.assign(entry.firstChild, { className: "lost", textContent: "?" });
  return entry;
}

function wrapLongitude(lon, middleLon = 0) {
  return L.Util.wrapNum(lon, [middleLon - 180, middleLon + 180], true);
}

export class LiveMap {
  #map;
  #basemap;
  #legend;
  #coast = null;
  #fleet = new FleetLayer();
  #follower;
  #framing;
  #selectedLayer = L.layerGroup();

  /**
   * `places` and `exemptZones` are GeoJSON features. `onMove` is called when the view has changed.
   * `onSelect` gets a list with the clicked MMSI, if any. `onShowAll` is called for "Show all ships".
   */
  constructor(basemap, { places, exemptZones }, { onMove, onSelect, onShowAll }) {
    this.#map = createMap(basemap);
    zoomTo(this.#map, toBounds(basemap.busiest), ZOOMS.start);
    this.setBasemap(basemap);
    const read = (place) => readPlace(place, (lat, lon) => this.#toPosition(lat, lon));
    this.#fleet.places = places.map(read);
    this.#fleet.exemptZones = exemptZones.map(read);
    this.#follower = new OwnShipFollower(this.#map);
    this.#framing = new Framing(this.#map, () => {
      this.#follower.stop();
      onShowAll();
    });
    this.#fleet.addTo(this.#map);
    this.#selectedLayer.addTo(this.#map);
    this.#legend = addLegend(this.#map, LEGEND_LINES);
    this.#legend.prepend(shipTypeLegend(), lostShipLegend());
    this.zoomToPlace("");

    this.#map.on("moveend", onMove);
    this.#map.on("mousemove", (event) => this.#showNameAt(event.containerPoint));
    this.#map.on("click", (event) => {
      const ship = this.#fleet.shipAt(event.containerPoint);
      onSelect(ship ? [ship.mmsi] : []);
    });
    // The banner takes its room from the map, and Leaflet notices only changes of the window.
    new ResizeObserver(() => this.#map.invalidateSize()).observe(this.#map.getContainer());
  }

  get ships() {
    return this.#fleet.ships;
  }

  get lostShips() {
    return this.#fleet.lostShips;
  }

  get middleLon() {
    return this.#basemap.middleLon;
  }

  setBasemap(basemap) {
    const oldCoast = this.#coast;
    this.#basemap = basemap;
    this.#coast = new CoastLayer(basemap, USED_WATER_STYLE);
    // Removing the old one any sooner would make the map flash.
    this.#coast.once("load", () => oldCoast?.remove());
    this.#coast.addTo(this.#map);
  }

  hasShipsOutsideBasemap() {
    const area = toBounds(this.#basemap.area);
    return this.ships.some((ship) => !area.contains(ship.position));
  }

  /** The view as the API's "WEST,SOUTH,EAST,NORTH", or `null` if no box can describe it. */
  viewBox() {
    const view = this.#map.getBounds().pad(VIEW_MARGIN);
    const south = Math.max(view.getSouth(), -90);
    const north = Math.min(view.getNorth(), 90);
    if (view.getEast() - view.getWest() >= 360 || south >= north) {
      return null;
    }
    return [wrapLongitude(view.getWest()), south, wrapLongitude(view.getEast()), north].join();
  }

  /** `scene` is what the function of that name returns in Python, or `null` while there are no ships. */
  setScene(scene, ownMmsi) {
    const unpack = (line) => unpackLine(line, this.#basemap);
    this.#fleet.ships = scene ? this.#readShips(scene) : [];
    this.#fleet.linesAgeS = 0;
    this.#fleet.pastLines = scene ? scene.pastLines.map(unpack) : [];
    this.#fleet.forecastLines = scene ? scene.forecastLines.map(unpack) : [];
    // If two ships have its MMSI, the one that was heard last is taken.
    const ownShips = ownMmsi === null ? [] : this.ships.filter((ship) => ship.mmsi === String(ownMmsi));
    this.#fleet.ownShip = ownShips.sort((a, b) => a.ageS - b.ageS)[0] ?? null;
    this.#follower.update(this.#fleet.ownShip?.position ?? null);
    this.setSelectedShips(scene?.selected ?? []);
  }

  setSelectedShips(ships) {
    this.#selectedLayer.clearLayers();
    for (const ship of ships) {
      this.#selectedLayer.addLayer(drawShip(ship, this.#basemap, formatHourAndMinute));
    }
  }

  /** A scene's ages are as of the newest report of any ship. This adds the time since then. */
  setSinceNewestReport(sinceS) {
    this.#fleet.linesAgeS = sinceS;
    for (const ship of this.ships) {
      ship.ageS = ship.sceneAgeS + sinceS;
    }
  }

  /** Call it after `setScene`, with `opened` of `page/alerts`. */
  showOpenedAlert(alert) {
    if (alert?.hulls.length > 0) {
      this.#hideRegions();
    }
    if (alert && alert.lat !== null) {
      this.#selectedLayer.addLayer(drawAlert(alert, (lat, lon) => this.#toPosition(lat, lon)));
    }
  }

  /** Call it after `setScene`. Both lists hold items of `/api/lost`, and the `selected` ones have regions. */
  setLostShips(ships, selected) {
    const positionOf = ({ lat, lon }) => this.#toPosition(lat, lon);
    const heard = new Set(this.ships.map((ship) => ship.mmsi));
    this.#fleet.lostShips = ships
      .map((ship) => ({ mmsi: String(ship.mmsi), name: ship.name, type: "lost", position: positionOf(ship) }))
      .filter((ship) => !heard.has(ship.mmsi));
    for (const ship of selected) {
      this.#selectedLayer.addLayer(this.#drawLostShip(ship));
    }
  }

  setBeacons(beacons) {
    const located = beacons.filter((beacon) => beacon.lat !== null);
    this.#fleet.beacons = located.map((beacon) => ({ ...beacon, position: this.#toPosition(beacon.lat, beacon.lon) }));
  }

  setAlerts(alerts) {
    // Rings for the many alerts of a busy zone would hide those for dangers.
    const openAlerts = alerts.filter((alert) => !alert.closed && !alert.place && !isDistress(alert));
    this.#fleet.alerts = openAlerts.map((alert) => ({
      mmsis: mmsisOf(alert),
      position: this.#toPosition(alert.lat, alert.lon),
      acknowledged: alert.acknowledged,
      isUnconfirmed: isUnconfirmed(alert),
    }));
  }

  drawFleet() {
    const { ships, lostShips, beacons } = this.#fleet;
    this.#framing.update([...ships, ...beacons], lostShips);
    this.#fleet.draw();
  }

  zoomToForecast(ship) {
    this.#follower.stop();
    zoomTo(this.#map, forecastBounds(ship, this.#basemap), ZOOMS.forecast);
  }

  zoomToLostShip(ship) {
    this.#follower.stop();
    zoomTo(this.#map, this.#drawLostShip(ship).getBounds(), ZOOMS.lostShip);
  }

  /** With "", it shows all places. */
  zoomToPlace(name) {
    this.#fleet.chosenPlace = name;
    this.#zoomToPlaces(name, []);
  }

  /** Shows the ship and the place that it may reach. */
  zoomToArrival({ place, lat, lon }) {
    this.#fleet.chosenPlace = place;
    this.#zoomToPlaces(place, [this.#toPosition(lat, lon)]);
  }

  /** A closed alert's ships have moved on, and are left out. */
  zoomToAlert(alert) {
    if (alert.place) {
      this.zoomToArrival(alert);
      return;
    }
    if (alert.lat === null) {
      return;
    }
    this.#follower.stop();
    const mmsis = mmsisOf(alert);
    const ships = alert.closed ? [] : this.ships.filter((ship) => mmsis.includes(ship.mmsi));
    const spots = [alert, ...(alert.hulls ?? [])].map(({ lat, lon }) => this.#toPosition(lat, lon));
    const positions = [...spots, ...ships.map((ship) => ship.position)];
    zoomTo(this.#map, L.latLngBounds(positions), mmsis.length > 1 ? ZOOMS.alertOfTwoShips : ZOOMS.alertOfOneShip);
  }

  zoomToHulls(alert) {
    this.#follower.stop();
    zoomTo(this.#map, drawHulls(alert, (lat, lon) => this.#toPosition(lat, lon)).getBounds(), ZOOMS.hulls);
  }

  /** Those of two ships lie six deep, and would hide the hulls. */
  #hideRegions() {
    for (const ship of this.#selectedLayer.getLayers()) {
      for (const region of ship.getLayers().filter((layer) => layer instanceof L.Polygon)) {
        ship.removeLayer(region);
      }
    }
  }

  #drawLostShip(ship) {
    return drawLostShip(ship, (lat, lon) => this.#toPosition(lat, lon));
  }

  #zoomToPlaces(name, otherPositions) {
    const places = this.#fleet.places.filter((place) => name === "" || place.name === name);
    const corners = places.flatMap(({ bounds }) => [bounds.getSouthWest(), bounds.getNorthEast()]);
    const positions = [...corners, ...otherPositions];
    if (positions.length > 0) {
      this.#follower.stop();
      zoomTo(this.#map, L.latLngBounds(positions), ZOOMS.place);
    }
  }

  /** The ships come as named columns, which is much smaller than ten thousand records. */
  #readShips({ ships: columns, typeNames }) {
    return columns.mmsi.map((mmsi, row) => ({
      mmsi,
      name: columns.name[row],
      position: this.#toPosition(columns.lat[row], columns.lon[row]),
      courseDeg: columns.courseDeg[row],
      type: typeNames[columns.typeIndex[row]],
      sceneAgeS: columns.ageS[row],
      ageS: columns.ageS[row],
    }));
  }

  /** Longitudes stay within half a turn of the middle of the traffic, so that the map has no seam at 180°. */
  #toPosition(lat, lon) {
    return L.latLng(lat, wrapLongitude(lon, this.middleLon));
  }

  #showNameAt(pixel) {
    const ship = this.#fleet.shipAt(pixel);
    const container = this.#map.getContainer();
    const age = ship?.ageS === undefined ? "" : `, heard ${formatAge(ship.ageS)}`;
    container.title = (ship?.name ?? ship?.mmsi ?? "") + age;
    container.style.cursor = ship ? "pointer" : "";
  }
}
