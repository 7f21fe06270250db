const SPEEDS = [1, 2, 5, 10, 30, 60, 300], MOST_MATCHES = 8, MOST_ALERTS = 100;
const CHART_EVERY_MS = 120_000, QUIET_MS = 20_000;
const TITLES = {encounter: "Close pass", departure: "Off its route", stop: "Stopped or drifting", jump: "Position jump", silence: "Gone silent"};
const FEED_TROUBLES = {silent: "is silent", "no positions": "sends no positions", reconnecting: "is reconnecting", restarted: "was restarted", stopped: "is stopped"};

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const utc = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

function button(whenClicked, ...content) {
  const made = Object.assign(element("button", ...content), {type: "button"});
  made.addEventListener("click", whenClicked);
  return made;
}

const fleet = new FleetLayer();
const view = {map: null, chart: null, chartedAt: 0, selected: [], sought: null, replay: null, detail: L.featureGroup(), busy: false, stale: false, heardAt: Date.now()};

async function ask(path, body) {
  const response = await fetch(path, body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

/** Longitudes stay within half a turn of the chart's middle, so that 180 degrees is no seam. */
const place = (lat, lon) => [lat, L.Util.wrapNum(lon, [view.chart.middleLon - 180, view.chart.middleLon + 180])];

/** Rebuilds a list only when it has changed, so that a click is never lost to a redraw. */
function fill(parent, key, children) {
  if (parent.key !== key) Object.assign(parent, {key}).replaceChildren(...children());
}

function sayTrouble({name, state, problem, silent_s}) {
  const trouble = `${name} ${FEED_TROUBLES[state]}${problem ? ` (${problem})` : ""}`;
  return state === "restarted" ? trouble : `${trouble}: no report since ${sayAgo(silent_s)}`;
}

function showStatus(status) {
  view.heardAt = Date.now();
  byId("clock").textContent = status.time ? utc(status.time) : "No ship has been heard yet";
  byId("counts").textContent = `${number(status.ships)} ships, ${number(status.moving)} moving`;
  byId("feeds").replaceChildren(...status.feeds.map((feed) => {
    const chip = element("span", `${feed.name}: ${feed.state === "connected" ? `${number(feed.reports)} reports` : feed.state}`);
    chip.dataset.state = feed.state;
    chip.title = Object.entries(feed.dropped).map(([reason, count]) => `${number(count)} ${reason}`).join(", ");
    return chip;
  }));
  const troubles = status.feeds.filter(({state}) => state in FEED_TROUBLES).map(sayTrouble);
  warn([...troubles, ...status.problems].join(". "));
  if (!(byId("replay").hidden = !status.replay)) showReplay(status.replay);
  refresh();
}

async function steerReplay(change) {
  showReplay(await ask("api/replay", change));
}

function showReplay(replay) {
  const {paused, speed, finished, progress} = replay;
  view.replay = replay;
  byId("pause").textContent = finished ? "Replay" : paused ? "Resume" : "Pause";
  const speeds = [...new Set([...SPEEDS, speed])].sort((a, b) => a - b);
  fill(byId("speed"), speed, () => speeds.map((one) => new Option(`${one}×`, one, false, one === speed)));
  byId("progress").value = progress;
}

function warn(text) {
  if (byId("banner").textContent === text) return;
  Object.assign(byId("banner"), {textContent: text, hidden: !text});
  view.map?.invalidateSize();
}

async function drawChart() {
  const chart = await ask("page/chart");
  if (!chart) return;
  Object.assign(view, {chartedAt: Date.now(), chart});
  if (view.map) return replaceChart(view.map, chart);
  const map = view.map = drawBasemap("map", chart).fitBounds(chart.busiest, {maxZoom: 13, padding: [30, 30], animate: false});
  const types = element("div");
  types.className = "types";
  types.append(...Object.entries(TYPE_COLORS).slice(1).map(([name, background]) => legendEntry(name, {background})));
  drawLegend(map, {}).prepend(types);
  map.addLayer(fleet).on("moveend", refresh);
  map.on("click", ({containerPoint}) => select([fleet.shipAt(containerPoint)?.mmsi]));
  map.on("mousemove", ({containerPoint}) => {
    const ship = fleet.shipAt(containerPoint);
    Object.assign(byId("map"), {title: ship ? ship.name ?? ship.mmsi : ""}).style.cursor = ship ? "pointer" : "";
  });
}

/** One round of requests at a time: a slow machine shows fewer pictures, and never old ones. */
async function refresh() {
  view.stale = view.busy;
  if (view.busy) return;
  view.busy = true;
  try {
    const outside = fleet.ships.some(({at}) => !L.latLngBounds(view.chart.area).contains(at));
    if (Date.now() - view.chartedAt > CHART_EVERY_MS / (outside ? 12 : 1)) await drawChart();
    if (view.map) showScene(await ask(`page/scene?${sceneQuery()}`));
    showAlerts(await ask(`api/alerts?limit=${MOST_ALERTS}`));
    if (view.map) fleet.draw();
  } catch (error) {
    warn(`The page could not be brought up to date (${error.message})`);
  } finally {
    view.busy = false;
    if (view.stale) refresh();
  }
}

function sceneQuery() {
  const bounds = view.map.getBounds().pad(0.3), wrap = (lon) => L.Util.wrapNum(lon, [-180, 180], true);
  const query = new URLSearchParams([["middle", view.chart.middleLon], ...view.selected.map((mmsi) => ["selected", mmsi])]);
  const [south, north] = [Math.max(bounds.getSouth(), -90), Math.min(bounds.getNorth(), 90)];
  if (bounds.getEast() - bounds.getWest() < 360 && south < north) query.set("bbox", [wrap(bounds.getWest()), south, wrap(bounds.getEast()), north]);
  return query;
}

function showScene(scene) {
  const {ships = [], lines = [], selected = [], types} = scene ?? {};
  fleet.ships = ships.map(([mmsi, name, lat, lon, course, sog, type, ageS]) => ({mmsi, name, at: place(lat, lon), course, sog, type: types[type], ageS}));
  fleet.lines = lines.map((pair) => pair.map((line) => unpack(line, view.chart)));
  view.detail.remove();
  view.detail = L.featureGroup(selected.map((ship) => drawInFull(ship, view.chart))).addTo(view.map);
  const sought = selected.find(({facts}) => String(facts.mmsi) === view.sought);
  if (sought) {
    view.sought = null;
    view.map.fitBounds([sought.at, ...sought.ellipses.map(([, lat, lon]) => [lat, lon])], {maxZoom: 13, padding: [150, 150], animate: false});
  }
  fill(byId("details"), JSON.stringify(selected.map(({facts}) => facts)), () => selected.flatMap(describe));
  showMatches();
}

function describe({facts, detail, ellipses, routes, passages}) {
  const [lead, , , majorM, minorM] = ellipses.at(-1);
  const rows = {
    MMSI: facts.mmsi,
    Now: detail,
    Heading: facts.heading !== null && `${facts.heading}°`,
    Length: facts.length && `${facts.length} m`,
    Position: `${facts.lat.toFixed(5)}, ${facts.lon.toFixed(5)}`,
    Heard: utc(facts.time),
    [`In ${lead}`]: `90% within ${number(majorM)} × ${number(minorM)} m`,
    "Other routes": routes.map(([, probability]) => percent(probability)).join(", "),
    "Leans on": passages.length && `${passages.length} past passage${passages.length > 1 ? "s" : ""}`,
  };
  const terms = Object.entries(rows).filter(([, value]) => value).flatMap(([name, value]) => [element("dt", name), element("dd", value)]);
  return [element("h2", button(() => select([]), "Close"), facts.name ?? "Name not heard yet"), element("dl", "", ...terms)];
}

function select(mmsis, ...places) {
  view.selected = mmsis.filter((mmsi) => mmsi !== undefined).map(String);
  if (places.length && view.map) {
    const ships = fleet.ships.filter(({mmsi}) => view.selected.includes(mmsi));
    view.map.fitBounds([...places, ...ships.map(({at}) => at)], {maxZoom: ships.length > 1 ? 14 : 13, padding: [80, 80], animate: false});
  }
  refresh();
}

function showMatches() {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = wanted ? fleet.ships.filter(({name, mmsi}) => `${name ?? ""} ${mmsi}`.toLowerCase().includes(wanted)).slice(0, MOST_MATCHES) : [];
  const choose = (mmsi) => {
    byId("search").value = "";
    view.sought = mmsi;
    select([mmsi]);
  };
  fill(byId("matches"), `${wanted} ${found.map(({mmsi}) => mmsi)}`, () => wanted && !found.length
    ? [element("li", button(null, "No such ship has been heard lately"))]
    : found.map(({name, mmsi, type}) => element("li", button(() => choose(mmsi), name ?? mmsi, element("small", `${mmsi}, ${type}`)))));
}

function showAlerts(alerts) {
  const open = alerts.filter(({closed}) => !closed), unseen = open.filter(({acknowledged}) => !acknowledged).length;
  fleet.alerts = view.chart ? open.map((alert) => ({...alert, at: place(alert.lat, alert.lon)})) : [];
  byId("alert-count").textContent = open.length ? `${open.length}${open.length === MOST_ALERTS ? " or more" : ""} open` : "none open";
  document.title = `${unseen ? `(${unseen}) ` : ""}Live traffic · wakecast`;
  const stateOf = ({closed, acknowledged}) => closed ? "closed" : acknowledged ? "seen" : "new";
  fill(byId("alerts"), alerts.map((alert) => alert.id + stateOf(alert)).join(), () => alerts.map((alert) => {
    const names = [alert.name ?? alert.mmsi, alert.other_name ?? alert.other_mmsi].filter(Boolean).join(" and ");
    const show = () => select([alert.mmsi, alert.other_mmsi], ...(view.chart ? [place(alert.lat, alert.lon)] : []));
    const item = element("li", button(show, element("b", `${TITLES[alert.kind]}: ${names}`), element("span"), element("small")));
    item.dataset.state = stateOf(alert);
    const acknowledge = () => ask(`api/alerts/${alert.id}/acknowledge`, {}).then(refresh);
    if (stateOf(alert) === "new") item.append(Object.assign(button(acknowledge, "Acknowledge"), {className: "acknowledge"}));
    return item;
  }));
  for (const [index, {reason, opened, closed}] of alerts.entries()) {
    const item = byId("alerts").children[index];
    item.querySelector("span").textContent = reason;
    item.querySelector("small").textContent = `${opened.slice(11, 16)}${closed ? ` to ${closed.slice(11, 16)}` : ""} UTC`;
  }
}

// Handlers are listeners: an `on...` property that returns false would cancel the key or click.
byId("search").addEventListener("input", showMatches);
byId("search").addEventListener("keydown", ({key, isComposing}) => {
  if (key === "Enter" && !isComposing) byId("matches").querySelector("button")?.click();
});
byId("pause").addEventListener("click", () => {
  steerReplay(view.replay.finished ? {restart: true, paused: false} : {paused: !view.replay.paused});
});
byId("speed").addEventListener("change", ({target}) => steerReplay({speed: Number(target.value)}));

function listen() {
  const stream = new EventSource("api/stream?vessels=false");
  stream.addEventListener("status", ({data}) => showStatus(JSON.parse(data)));
  stream.addEventListener("error", () => {
    stream.close();
    warn("No contact with the server: this picture is not current");
    setTimeout(listen, 2000);
  });
}

setInterval(() => view.map && Date.now() - view.heardAt > QUIET_MS && warn("The server has fallen behind: this picture is not current"), 2000);
listen();
