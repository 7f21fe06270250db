/** Starts the map of an inspected file: every track, and no forecasts. */

import { CoastLayer } from "wakecast/shared/coast-layer.js";
import { readMapData } from "wakecast/shared/dom.js";
import { toBounds } from "wakecast/shared/geometry.js";
import { addLegendOf, legendEntry } from "wakecast/shared/legend.js";
import { createMap, zoomTo } from "wakecast/shared/map.js";
import { COLORS } from "wakecast/shared/styles.js";

// Much traffic is drawn thin and faint, so that its lanes stand out. A few reports would vanish that way.
const TRACK_STYLES = [
  { maxLegs: 1000, color: `${COLORS.track}ff`, widthM: 10, minWidthPx: 6 },
  { maxLegs: 10_000, color: `${COLORS.track}bb`, widthM: 10, minWidthPx: 3.5 },
  { maxLegs: Infinity, color: `${COLORS.track}66`, widthM: 10, minWidthPx: 2 },
];
const NUMBERS_PER_LEG = 4;

const { basemap } = readMapData();
const style = TRACK_STYLES.find(({ maxLegs }) => basemap.water.length / NUMBERS_PER_LEG <= maxLegs);
const map = createMap(basemap);
addLegendOf(map, [legendEntry("reports and tracks", { height: "4px", background: COLORS.track })]);
zoomTo(map, toBounds(basemap.traffic), { maxZoom: 13, paddingPx: 12 });
new CoastLayer(basemap, style).addTo(map);
