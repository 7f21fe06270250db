/** The ships that are no longer heard. Each is an item of `/api/lost`. */

import { getJson } from "wakecast/live/server.js";
import { asSelection } from "wakecast/shared/legend.js";
import { COLORS } from "wakecast/shared/styles.js";

const REGION_STYLE = { color: COLORS.forecast, weight: 1, fillOpacity: 0.14, interactive: false };
const SINCE_STYLE = { color: COLORS.ship, weight: 1.5, dashArray: "2 6", interactive: false };
const LAST_HEARD_STYLE = { color: "white", weight: 1, fillColor: COLORS.ship, fillOpacity: 1, radius: 4 };

export class LostShips {
  #ships = [];
  #version = null;

  /** The server locates them only every few seconds, so they are fetched only when the status shows a change. */
  async all({ lost_ships: count, lost_time: time }) {
    const version = `${time} ${count}`;
    if (version !== this.#version) {
      this.#ships = count > 0 ? await getJson("api/lost") : [];
      this.#version = version;
    }
    return this.#ships;
  }

  /** Those of these ships that are lost, each with its region. */
  async withRegions(mmsis) {
    const lost = mmsis.filter((mmsi) => this.#ships.some((ship) => String(ship.mmsi) === mmsi));
    return lost.length > 0 ? getJson(`api/lost?${new URLSearchParams({ mmsi: lost.join(), regions: true })}`) : [];
  }
}

/** Its region, and a line from where it was last heard. */
export function drawLostShip(ship, toPosition) {
  const lastHeard = toPosition(ship.heard_lat, ship.heard_lon);
  const label = { permanent: true, direction: "top", className: "lead" };
  const shapes = L.featureGroup([
    L.geoJSON(ship.geometry, { style: REGION_STYLE, coordsToLatLng: ([lon, lat]) => toPosition(lat, lon) }),
    L.polyline([lastHeard, toPosition(ship.lat, ship.lon)], SINCE_STYLE),
    L.circleMarker(lastHeard, { ...LAST_HEARD_STYLE, interactive: false }).bindTooltip("last heard", label),
  ]);
  return asSelection(shapes, ship.mmsi);
}
