import { getJson, keepDoing } from "./api.js";
import { FleetLayer, boxOf } from "./fleet.js";
import { Scoreboard } from "./scoreboard.js";
import { $ } from "./text.js";
import { Selection } from "./vehicle.js";

const REFRESH_MS = 1000;
const CLICK_RADIUS_PX = 14;

const map = L.map("map", { zoomControl: false, zoomAnimation: false, zoomSnap: 0.25, maxZoom: 19 });
map.setView([20, 0], 2);
L.control.scale({ position: "bottomright", imperial: false }).addTo(map);
L.control.zoom({ position: "bottomright" }).addTo(map);
map.attributionControl.setPrefix("Leaflet");

const fleet = new FleetLayer(map);
const selection = new Selection(map);
const scoreboard = new Scoreboard();
const showLost = () => scoreboard.showLost();

async function selectAt({ containerPoint, latlng }) {
  const corner = (px) => map.containerPointToLatLng(containerPoint.add([px, px]));
  const bbox = boxOf(L.latLngBounds(corner(-CLICK_RADIUS_PX), corner(CLICK_RADIUS_PX)));
  const { features } = await getJson("api/fleet", { bbox, limit: 200 });
  const awayM = ({ geometry }) => latlng.distanceTo(geometry.coordinates.toReversed());
  const [nearest] = features.sort((a, b) => awayM(a) - awayM(b));
  await selection.select(nearest?.properties.vehicle ?? null, { focus: false });
}

async function suggest() {
  const { vehicles } = await getJson("api/vehicles", { q: $("#search input").value, limit: 10 });
  $("#matches").replaceChildren(...vehicles.map((vehicle) => new Option(vehicle, vehicle)));
  return vehicles;
}

async function search(event) {
  event.preventDefault();
  const typed = $("#search input").value;
  const found = await suggest();
  const vehicle = found.includes(typed) ? typed : (found[0] ?? typed);
  await selection.select(typed ? vehicle : null, { focus: true });
}

async function addTiles() {
  const { tiles } = await getJson("map/settings");
  if (!tiles) return;
  const host = new URL(tiles.replace("{s}.", "")).hostname;
  L.tileLayer(tiles, { maxZoom: 19, attribution: `Map © ${host}` }).addTo(map);
}

map.on("click", (event) => selectAt(event).catch(showLost));
map.on("moveend", () => fleet.refresh().catch(showLost));
$("#search").addEventListener("submit", (event) => search(event).catch(showLost));
$("#search input").addEventListener("input", (event) => {
  const pickedFromList = event.inputType === "insertReplacementText";
  (pickedFromList ? search(event) : suggest()).catch(showLost);
});
$("#show-all").addEventListener("click", () => fleet.showAll().catch(showLost));
$("#vehicle button").addEventListener("click", () => selection.select(null, { focus: false }));

// The view follows a fleet that is still filling up, until the user takes over.
let fittedTo = 0;
for (const type of ["pointerdown", "wheel", "keydown"]) {
  $("main").addEventListener(type, () => (fittedTo = Infinity), { capture: true, passive: true });
}

async function refreshSummary() {
  const summary = await getJson("api/summary");
  scoreboard.show(summary);
  const vehicles = summary.vehicles.predicted + summary.vehicles.silent;
  if (vehicles > 1.25 * fittedTo && selection.vehicle === null) {
    fittedTo = vehicles;
    await fleet.showAll();
  }
}

const linked = decodeURIComponent(location.hash.slice(1));
if (linked) selection.select(linked, { focus: true }).catch(showLost);
addTiles().catch(showLost);
keepDoing(refreshSummary, REFRESH_MS, showLost);
keepDoing(() => Promise.all([fleet.refresh(), selection.refresh()]), REFRESH_MS);
