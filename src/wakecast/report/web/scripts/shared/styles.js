/** The colours and line styles of every map. */

export const COLORS = {
  land: "#f1eee4",
  sea: "#d3e5f0",
  usedWater: "#bdd8ea",
  ship: "#1c2733",
  stoppedShip: "#8794a0",
  forecast: "#d55e00",
  track: "#0b4f8a",
};

/** Leaflet's path options for each kind of line, with its name in the legend. */
export const LINE_STYLES = {
  passage: { name: "passages that it is based on", color: "#7b5ea7", weight: 1.5, opacity: 0.7 },
  route: { name: "other routes", color: COLORS.forecast, weight: 2, dashArray: "2 6" },
  past: { name: "past track", color: COLORS.ship, weight: 2 },
  deadReckoning: { name: "dead reckoning", color: "#666666", weight: 2, dashArray: "6 6" },
  truth: { name: "what happened", color: "#007a59", weight: 3 },
  forecast: { name: "forecast", color: COLORS.forecast, weight: 3 },
};

export const USED_WATER_STYLE = { color: COLORS.usedWater, widthM: 120, minWidthPx: 1.5 };
