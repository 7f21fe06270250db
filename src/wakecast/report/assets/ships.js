const STYLES = {
  past: {name: "past track", color: "#1c2733", weight: 2},
  straight: {name: "dead reckoning", color: "#666666", weight: 2, dashArray: "6 6"},
  truth: {name: "what happened", color: "#007a59", weight: 3},
  forecast: {name: "forecast", color: "#d55e00", weight: 3},
};
const MOST_LISTED = 300;

/** Names come from the air, so they are only ever set as text. */
function element(tag, text = "", ...children) {
  const made = document.createElement(tag);
  made.append(text, ...children);
  return made;
}

function ellipsePoints([, lat, lon, majorM, minorM, bearingDeg], data) {
  const degreeM = data.earthRadiusM * Math.PI / 180, bearing = bearingDeg * Math.PI / 180;
  return Array.from({length: 60}, (_, index) => {
    const along = majorM * Math.cos(index * Math.PI / 30), across = minorM * Math.sin(index * Math.PI / 30);
    const northM = along * Math.cos(bearing) - across * Math.sin(bearing);
    const eastM = along * Math.sin(bearing) + across * Math.cos(bearing);
    return [lat + northM / degreeM, lon + eastM / degreeM / Math.cos(lat * Math.PI / 180)];
  });
}

/** Everything about one ship: its lines, and its ellipses with their lead times. */
function drawInFull(ship, data) {
  const layers = L.featureGroup(), {color} = STYLES.forecast;
  for (const ellipse of ship.course === null ? ship.ellipses.slice(-1) : ship.ellipses) {
    L.polygon(ellipsePoints(ellipse, data), {color, weight: 1, opacity: 0.6, fillOpacity: 0.08, interactive: false}).addTo(layers);
  }
  for (const kind of Object.keys(STYLES).filter((kind) => kind in ship.lines)) {
    const points = unpack(ship.lines[kind], data), style = {...STYLES[kind], interactive: false};
    L.polyline(points, style).addTo(layers);
    if (kind !== "past") L.circleMarker(points.at(-1), {...style, dashArray: null, radius: 3, fillOpacity: 1}).addTo(layers);
  }
  for (const [index, [lead, lat, lon]] of (ship.course === null ? [] : ship.ellipses).entries()) {
    L.circleMarker([lat, lon], {color, radius: 2.5, fillOpacity: 1, interactive: false})
      .bindTooltip(element("span", `+${lead}`), {permanent: true, direction: index % 2 ? "left" : "right", className: "lead"})
      .addTo(layers);
  }
  L.circleMarker(ship.at, {color: "white", fillColor: STYLES.past.color, fillOpacity: 1, weight: 2, radius: 7, interactive: false}).addTo(layers);
  return layers;
}

/** Every ship in brief. A click selects it. */
function drawOverview(ships, data, select) {
  const layers = L.featureGroup();
  for (const ship of ships.toReversed()) {
    const moving = ship.course !== null;
    const lines = ["past", "truth", "forecast"].filter((kind) => kind in ship.lines)
      .map((kind) => L.polyline(unpack(ship.lines[kind], data), {...STYLES[kind], weight: kind === "past" ? 0.7 : 1.8}));
    const dot = L.circleMarker(ship.at, {stroke: false, fillColor: moving ? STYLES.past.color : "#8794a0", fillOpacity: 1, radius: moving ? 3.5 : 2.5});
    for (const layer of [...lines, dot]) layers.addLayer(Object.assign(layer, {ship}));
  }
  layers.bindTooltip(({ship}) => element("span", `${ship.label}: ${ship.detail}`), {sticky: true});
  return layers.on("click", (event) => select(event.propagatedFrom.ship));
}

function drawLegend(map, data) {
  const box = element("div");
  box.className = "legend";
  const add = (name, style) => {
    const swatch = element("i");
    Object.assign(swatch.style, style);
    box.append(element("div", swatch, name));
  };
  for (const [kind, {name, color, weight, dashArray}] of Object.entries(STYLES)) {
    if (kind === "truth" && !data.oneAtATime) continue;
    add(kind === "forecast" ? `${name} (${data.model})` : name, {borderTop: `${weight}px ${dashArray ? "dashed" : "solid"} ${color}`});
  }
  add("90% ellipse", {height: "12px", borderRadius: "50%", border: `1px solid ${STYLES.forecast.color}`, background: `${STYLES.forecast.color}20`});
  add("water that ships used", {height: "10px", background: USED_WATER});
  Object.assign(L.control({position: "bottomleft"}), {onAdd: () => box}).addTo(map);
}

function showShips(map, data) {
  const ships = data.ships.toSorted((a, b) => (a.course === null) - (b.course === null));
  const [list, search, more, all] = ["ships", "search", "more", "all"].map((id) => document.getElementById(id));
  const overview = drawOverview(ships, data, select);
  let selected = null, detail = L.featureGroup();

  function select(ship) {
    selected = ship;
    detail.remove();
    if (ship && data.oneAtATime) overview.remove();
    else overview.addTo(map).setStyle({opacity: ship ? 0.3 : 1});
    detail = (ship ? drawInFull(ship, data) : L.featureGroup()).addTo(map);
    if (ships.length) map.fitBounds((ship ? detail : overview).getBounds(), {maxZoom: 15, padding: [24, 24], animate: false});
    for (const button of list.querySelectorAll("button")) button.ariaCurrent = button.ship === ship;
  }

  function fillList() {
    const matches = ships.filter(({label}) => label.toLowerCase().includes(search.value.trim().toLowerCase()));
    list.replaceChildren(...matches.slice(0, MOST_LISTED).map((ship) => {
      const button = element("button", ship.label, element("small", ship.detail), element("small", ship.issued));
      return element("li", Object.assign(button, {ship, onclick: () => select(ship), ariaCurrent: ship === selected}));
    }));
    more.textContent = matches.length > MOST_LISTED ? `${matches.length - MOST_LISTED} more: search to find them.` : "";
  }

  search.oninput = fillList;
  all.onclick = () => select(null);
  drawLegend(map, data);
  fillList();
  select(data.oneAtATime ? ships[0] : null);
}
