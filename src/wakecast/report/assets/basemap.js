"use strict";

const LAND = "#f1eee4", SEA = "#d3e5f0", USED_WATER = "#bdd8ea";
const USED_WATER_STYLE = {color: USED_WATER, widthM: 120, leastWidth: 1.5};

/** A line of whole-number steps in longitude and latitude, as [lat, lon] points. */
function unpack(steps, data) {
  const points = [];
  for (let index = 0, lon = 0, lat = 0; index < steps.length; index += 2) {
    lon += steps[index];
    lat += steps[index + 1];
    points.push([lat / data.unitsPerDegree, lon / data.unitsPerDegree]);
  }
  return points;
}

/** Tiles of coastline, painted over with the water that ships have used: no small coastline knows a harbour. */
const Chart = L.GridLayer.extend({
  initialize(data, style) {
    L.GridLayer.prototype.initialize.call(this, {noWrap: true, attribution: "Coastline © OpenStreetMap contributors"});
    const project = (points) => points.map((point) => L.CRS.EPSG3857.latLngToPoint(L.latLng(point), 0));
    Object.assign(this, {data, style});
    this.area = L.bounds(project(data.area));
    this.rings = data.outline.map((ring) => project(unpack(ring, data))).map((points) => ({points, box: L.bounds(points)}));
    this.legs = project(unpack(data.water, data));
  },

  createTile({x, y, z}) {
    const tile = document.createElement("canvas"), pen = tile.getContext("2d"), size = 256, scale = 2 ** z;
    tile.width = tile.height = Math.round(size * devicePixelRatio);
    pen.scale(tile.width / size, tile.width / size);
    const pixel = (point) => [point.x * scale - x * size, point.y * scale - y * size];
    const latitude = this._map.unproject([x * size, y * size], z).lat * Math.PI / 180;
    const pixelM = 2 * Math.PI * this.data.earthRadiusM * Math.cos(latitude) / (size * scale);
    const width = Math.max(this.style.widthM / pixelM, this.style.leastWidth);
    const seen = L.bounds([(x * size - width) / scale, (y * size - width) / scale], [((x + 1) * size + width) / scale, ((y + 1) * size + width) / scale]);

    const [outside, inside] = this.data.outlineIsLand ? [SEA, LAND] : [LAND, SEA];
    const [left, top] = pixel(this.area.min), [right, bottom] = pixel(this.area.max);
    pen.fillStyle = outside;
    pen.fillRect(left, top, right - left, bottom - top);
    pen.beginPath();
    for (const ring of this.rings.filter(({box}) => box.intersects(seen))) {
      L.PolyUtil.clipPolygon(ring.points, seen).forEach((point, index) => pen[index ? "lineTo" : "moveTo"](...pixel(point)));
    }
    pen.fillStyle = inside;
    pen.fill("evenodd");

    Object.assign(pen, {strokeStyle: this.style.color, lineWidth: width, lineCap: "round"});
    for (let index = 0; index < this.legs.length; index += 2) {
      const from = this.legs[index], to = this.legs[index + 1];
      if (Math.max(from.x, to.x) < seen.min.x || Math.min(from.x, to.x) > seen.max.x) continue;
      if (Math.max(from.y, to.y) < seen.min.y || Math.min(from.y, to.y) > seen.max.y) continue;
      pen.beginPath();
      pen.moveTo(...pixel(from));
      // A line of no length would leave no dot.
      pen.lineTo(pixel(to)[0] + 0.01, pixel(to)[1]);
      pen.stroke();
    }
    return tile;
  },
});

function replaceChart(map, data, waterStyle = USED_WATER_STYLE) {
  const old = map.chart;
  map.chart = new Chart(data, waterStyle).once("load", () => old?.remove()).addTo(map);
}

function drawBasemap(elementId, data, waterStyle = USED_WATER_STYLE) {
  const map = L.map(elementId, {renderer: L.canvas({tolerance: 4}), maxZoom: 18, minZoom: 1});
  map.fitBounds(data.area, {animate: false});
  map.attributionControl.setPrefix("Leaflet");
  const online = {
    "OpenStreetMap (online)": L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", {attribution: "© OpenStreetMap contributors", zIndex: 2}),
    "OpenSeaMap (online)": L.tileLayer("https://tiles.openseamap.org/seamark/{z}/{x}/{y}.png", {attribution: "© OpenSeaMap", zIndex: 3}),
  };
  replaceChart(map, data, waterStyle);
  L.control.layers({}, online, {collapsed: false}).addTo(map);
  L.control.scale({imperial: false, position: "bottomright"}).addTo(map);
  return map;
}
