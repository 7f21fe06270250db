const STYLES = {
  passage: {name: "passages that it leaned on", color: "#7b5ea7", weight: 1.5, opacity: 0.7},
  route: {name: "other routes", color: "#d55e00", weight: 2, dashArray: "2 6"},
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

const percent = (share) => `${Math.round(100 * share)}%`;

function sayAgo(seconds) {
  const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${unit} ago`;
}

function label(point, text, direction) {
  return L.circleMarker(point, {color: STYLES.forecast.color, radius: 2.5, fillOpacity: 1, interactive: false})
    .bindTooltip(element("span", text), {permanent: true, direction, className: "lead"});
}

/** Everything about one ship: its lines, routes and passages, and its ellipses with their lead times. */
function drawInFull(ship, data) {
  const layers = L.featureGroup(), {color} = STYLES.forecast;
  for (const ellipse of ship.course === null ? ship.ellipses.slice(-1) : ship.ellipses) {
    L.polygon(ellipsePoints(ellipse, data), {color, weight: 1, opacity: 0.6, fillOpacity: 0.08, interactive: false}).addTo(layers);
  }
  for (const [line, weight, agoS, sameShip, backwards] of ship.passages) {
    const story = `${sameShip ? "This ship" : "Another ship"}, ${sayAgo(agoS)}${backwards ? ", the other way" : ""}: ${percent(weight)} of the forecast`;
    L.polyline(unpack(line, data), {...STYLES.passage, weight: 1 + 4 * weight}).bindTooltip(element("span", story), {sticky: true}).addTo(layers);
  }
  for (const [line, probability] of ship.routes) {
    const points = unpack(line, data);
    L.polyline(points, {...STYLES.route, interactive: false}).addTo(layers);
    // A model that samples has many routes, all as likely as each other.
    if (ship.routes.length < 4) label(points.at(-1), percent(probability), "top").addTo(layers);
  }
  for (const kind of Object.keys(STYLES).filter((kind) => kind in ship.lines)) {
    const points = unpack(ship.lines[kind], data), style = {...STYLES[kind], interactive: false};
    L.polyline(points, style).addTo(layers);
    if (kind !== "past") L.circleMarker(points.at(-1), {...style, dashArray: null, radius: 3, fillOpacity: 1}).addTo(layers);
  }
  for (const [index, [lead, lat, lon]] of (ship.course === null ? [] : ship.ellipses).entries()) {
    const last = index === ship.ellipses.length - 1 && ship.routes.length && ship.routes.length < 4;
    const chance = last ? ` · ${percent(ship.routes.reduce((left, [, probability]) => left - probability, 1))}` : "";
    label([lat, lon], `+${lead}${chance}`, index % 2 ? "left" : "right").addTo(layers);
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

function legendEntry(name, style) {
  const swatch = element("i");
  Object.assign(swatch.style, style);
  return element("div", swatch, name);
}

function drawLegend(map, data) {
  const box = element("div");
  box.className = "legend";
  const add = (name, style) => box.append(legendEntry(name, style));
  for (const [kind, {name, color, weight, dashArray}] of Object.entries(STYLES)) {
    if (kind === "truth" && !data.oneAtATime) continue;
    if (["route", "passage"].includes(kind) && data.ships?.every((ship) => !ship[`${kind}s`].length)) continue;
    add(kind === "forecast" && data.model ? `${name} (${data.model})` : name, {borderTop: `${weight}px ${dashArray ? "dashed" : "solid"} ${color}`});
  }
  add("90% ellipse", {height: "12px", borderRadius: "50%", border: `1px solid ${STYLES.forecast.color}`, background: `${STYLES.forecast.color}20`});
  add("water that ships used", {height: "10px", background: USED_WATER});
  Object.assign(L.control({position: "bottomleft"}), {onAdd: () => box}).addTo(map);
  return box;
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
      button.addEventListener("click", () => select(ship));
      return element("li", Object.assign(button, {ship, ariaCurrent: ship === selected}));
    }));
    more.textContent = matches.length > MOST_LISTED ? `${matches.length - MOST_LISTED} more: search to find them.` : "";
  }

  search.addEventListener("input", fillList);
  search.addEventListener("keydown", ({key, isComposing}) => {
    if (key === "Enter" && !isComposing) list.querySelector("button")?.click();
  });
  all.addEventListener("click", () => select(null));
  drawLegend(map, data);
  fillList();
  select(data.oneAtATime ? ships[0] : null);
}
