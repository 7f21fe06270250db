const TYPE_COLORS = {
  unknown: "#6b7783", other: "#6b7783", cargo: "#00875f", tanker: "#b3261e", passenger: "#0067b8",
  "tug or tow": "#00a3b4", fishing: "#c98500", pleasure: "#c2489b", service: "#54428e",
};
const ALERT_COLOR = "#e0190c", STALE_S = 240, NAMED_SHIPS = 60;

/** All ships on one canvas, which stays quick with ten thousand of them. */
const FleetLayer = L.Layer.extend({
  ships: [], lines: [], alerts: [],

  onAdd(map) {
    this.canvas = L.DomUtil.create("canvas", "leaflet-zoom-hide", map.createPane("fleet"));
    Object.assign(map.getPane("fleet").style, {zIndex: 350, pointerEvents: "none"});
    map.on("moveend resize", this.draw, this);
  },

  /** The ship under the pointer, if any. */
  shipAt(point) {
    const near = this.ships.filter((ship) => ship.point?.distanceTo(point) < 12);
    return near.sort((a, b) => a.point.distanceTo(point) - b.point.distanceTo(point))[0];
  },

  draw() {
    const map = this._map, size = map.getSize(), pen = this.canvas.getContext("2d");
    L.DomUtil.setPosition(this.canvas, map.containerPointToLayerPoint([0, 0]));
    Object.assign(this.canvas, {width: size.x * devicePixelRatio, height: size.y * devicePixelRatio});
    Object.assign(this.canvas.style, {width: `${size.x}px`, height: `${size.y}px`});
    pen.scale(devicePixelRatio, devicePixelRatio);
    const pixel = (place) => map.latLngToContainerPoint(place), frame = L.bounds([-20, -20], size.add([20, 20]));

    for (const [kind, style] of [[0, {strokeStyle: "#1c273355", lineWidth: 1}], [1, {strokeStyle: `${STYLES.forecast.color}99`, lineWidth: 1.3}]]) {
      Object.assign(pen, style).beginPath();
      for (const pair of this.lines) pair[kind].map(pixel).forEach(({x, y}, index) => pen[index ? "lineTo" : "moveTo"](x, y));
      pen.stroke();
    }
    for (const ship of this.ships) ship.point = pixel(ship.at);
    const seen = this.ships.filter(({point}) => frame.contains(point)), moving = seen.filter(({course}) => course !== null);
    const scale = seen.length > 2000 ? 0.55 : 1;
    for (const ship of [...seen.filter(({course}) => course === null), ...moving]) this.drawShip(pen, ship, scale, seen.length <= 2000);

    Object.assign(pen, {globalAlpha: 1, font: "11px system-ui", fillStyle: STYLES.past.color});
    for (const {name, point} of moving.length <= NAMED_SHIPS && map.getZoom() >= 13 ? moving : []) pen.fillText(name ?? "", point.x + 10, point.y + 4);
    const byMmsi = new Map(this.ships.map((ship) => [ship.mmsi, ship]));
    for (const alert of this.alerts) {
      const points = [alert.mmsi, alert.other_mmsi].map((mmsi) => byMmsi.get(String(mmsi))?.point).filter(Boolean);
      Object.assign(pen, {strokeStyle: alert.acknowledged ? "#e0a030" : ALERT_COLOR, lineWidth: 2});
      for (const {x, y} of points.length ? points : [pixel(alert.at)]) {
        pen.beginPath();
        pen.arc(x, y, 13, 0, 2 * Math.PI);
        pen.stroke();
      }
    }
  },

  /** An arrowhead along the course, or a dot for a ship that lies still; faint if it has not been heard lately. */
  drawShip(pen, {point: {x, y}, course, type, ageS}, scale, outlined) {
    Object.assign(pen, {fillStyle: TYPE_COLORS[type], strokeStyle: "white", lineWidth: 1, globalAlpha: course === null ? 0.6 : ageS > STALE_S ? 0.4 : 1});
    pen.beginPath();
    if (course === null) pen.arc(x, y, 2.6 * scale, 0, 2 * Math.PI);
    else {
      const sin = scale * Math.sin(course * Math.PI / 180), cos = scale * Math.cos(course * Math.PI / 180);
      for (const [ahead, aside] of [[9, 0], [-6, 5], [-3, 0], [-6, -5]]) pen.lineTo(x + ahead * sin + aside * cos, y - ahead * cos + aside * sin);
      pen.closePath();
      if (outlined) pen.stroke();
    }
    pen.fill();
  },
});
