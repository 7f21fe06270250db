/** Starts the map of an inspected file: every track, and no forecasts. */

import { CoastLayer } from "wakecast/shared/coast-layer.js";
import { readMapData } from "wakecast/shared/dom.js";
import { toBounds } from "wakecast/shared/geometry.js";
import { createMap, zoomTo } from "wakecast/shared/map.js";

const TRACK_STYLE = { color: "#0b4f8a66", widthM: 10, minWidthPx: 2 };

const { basemap } = readMapData();
const map = createMap(basemap);
zoomTo(map, toBounds(basemap.traffic), { maxZoom: 15 });
new CoastLayer(basemap, TRACK_STYLE).addTo(map);
