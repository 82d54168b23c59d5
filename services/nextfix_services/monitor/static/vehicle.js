// One vehicle in full: its card, track, path and destination, and how earlier predictions fared.

import { getJson } from "./api.js";
import { $, dateAndTime, duration, metres, percent, term, timeOfDay, words } from "./text.js";

const RADIUS_POINTS = [2, 5, 11];
const LABEL_ROOM_PX = 48;
const JUDGED_POINT = 1; // of the four that the track keeps: three steps ahead

const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

export class Selection {
  vehicle = null;

  constructor(map) {
    this.map = map;
    this.shapes = L.featureGroup().addTo(map);
  }

  async select(vehicle, { focus }) {
    Object.assign(this, { vehicle, focus });
    this.shapes.clearLayers();
    $("#vehicle").hidden = vehicle === null;
    $("#vehicle h2").textContent = vehicle;
    $("#vehicle dl").replaceChildren();
    $("#map").classList.toggle("has-selection", vehicle !== null);
    const hash = vehicle === null ? "" : `#${encodeURIComponent(vehicle)}`;
    history.replaceState(null, "", location.pathname + hash);
    await this.refresh();
  }

  async refresh() {
    const { vehicle } = this;
    if (vehicle === null) return;
    const path = `api/vehicles/${encodeURIComponent(vehicle)}`;
    const [answer, { fixes = [] }] = await Promise.all([getJson(path), getJson(`${path}/track`)]);
    if (vehicle !== this.vehicle) return;
    this.shapes.clearLayers();
    const misses = missesOf(fixes);
    const facts = answer.error ? [["No prediction", answer.error]] : factsOf(answer, misses);
    $("#vehicle dl").replaceChildren(...facts.flatMap((fact) => term(...fact)));
    if (answer.error) return;
    this.draw(answer, fixes, misses);
    if (this.focus) this.zoomIn();
    this.focus = false;
  }

  zoomIn() {
    const besideCardPx = this.map.getSize().x > 900 ? $("#vehicle").offsetWidth : 0;
    const padding = { paddingTopLeft: [40, 70], paddingBottomRight: [40 + besideCardPx, 70] };
    // Unlikely destinations may lie anywhere in town.
    const wanted = this.shapes.getLayers().filter((shape) => !shape.options.isCandidate);
    this.map.fitBounds(L.featureGroup(wanted).getBounds(), { maxZoom: 16, ...padding });
  }

  draw(answer, fixes, misses) {
    // The world repeats: draw in the copy that is in view.
    const middle = this.map.getCenter().lng;
    const at = ({ lat, lon }) => [lat, lon - 360 * Math.round((lon - middle) / 360)];
    const add = (shape, place, className, style) =>
      shape(place, { className, interactive: false, weight: 1, ...style }).addTo(this.shapes);
    const line = (places, kind, style) => add(L.polyline, places.map(at), kind, style);
    const dot = (place, kind, radius, style) =>
      add(L.circleMarker, at(place), kind, { radius, fillOpacity: 1, ...style });
    const label = (shape, text) =>
      shape.bindTooltip(new Text(text), { permanent: true, direction: "right", offset: [4, -10] });

    if (answer.destination) {
      line([answer, answer.destination], "destination", { dashArray: "2 7", weight: 1.5 });
      for (const candidate of answer.destination.candidates) {
        const radius = 4 + 24 * Math.sqrt(candidate.probability);
        dot(candidate, "destination", radius, { fillOpacity: 0.15, opacity: 0.5, isCandidate: true });
      }
      label(dot(answer.destination, "destination", 5), timeOfDay(answer.destination.arrival));
    }
    let labelled = answer;
    const pixel = (place) => this.map.latLngToLayerPoint(at(place));
    for (const point of RADIUS_POINTS.map((index) => answer.path[index])) {
      add(L.circle, at(point), "model", { radius: point.radius_m, opacity: 0.45, fillOpacity: 0.07 });
      const mark = dot(point, "model", 3);
      if (pixel(point).distanceTo(pixel(labelled)) < LABEL_ROOM_PX) continue;
      label(mark, `+${duration(secondsBetween(answer.as_of, point.time))}`);
      labelled = point;
    }
    line(fixes, "track", { weight: 3 });
    for (const fix of fixes) dot(fix, "track", 2.5);
    for (const { predicted, real } of misses) {
      line([predicted, real], "miss", { opacity: 0.8 });
      dot(predicted, "miss", 2.5);
    }
    line([answer, ...answer.path], "model", { weight: 3.5 });
    dot(answer, "model", 6, { weight: 8, opacity: 0.3 });
  }
}

/** Each earlier prediction that has come due, beside where the track was by then. */
function missesOf(fixes) {
  return fixes.flatMap((fix) => {
    const predicted = fix.path[JUDGED_POINT];
    const next = fixes.findIndex((later) => secondsBetween(predicted.time, later.as_of) >= 0);
    if (next < 1) return [];
    const [from, to] = [fixes[next - 1], fixes[next]];
    const share = secondsBetween(from.as_of, predicted.time) / secondsBetween(from.as_of, to.as_of);
    const eastward = L.Util.wrapNum(to.lon - from.lon, [-180, 180]);
    const real = { lat: from.lat + share * (to.lat - from.lat), lon: from.lon + share * eastward };
    return [{ predicted, real, missM: L.latLng(predicted).distanceTo(real) }];
  });
}

function factsOf(answer, misses) {
  const { destination, last_rejected: rejected } = answer;
  const point = answer.path[RADIUS_POINTS[0]];
  const meanMissM = misses.reduce((sum, { missM }) => sum + missM, 0) / misses.length;
  const range = destination && [destination.arrival_earliest, destination.arrival_latest];
  return [
    [answer.status === "silent" ? "Silent since" : "Last fix", dateAndTime(answer.as_of)],
    ["Model", answer.model],
    answer.fallback && ["Fell back", words(answer.fallback)],
    [`Radius in ${duration(secondsBetween(answer.as_of, point.time))}`, metres(point.radius_m)],
    misses.length && [`Last ${misses.length} missed by`, `${metres(meanMissM)} on average`],
    destination && ["Arrives", timeOfDay(destination.arrival)],
    destination && ["Likely between", range.map(timeOfDay).join(" and ")],
    destination?.candidates[0] && ["Likeliest place", percent(destination.candidates[0].probability)],
    rejected && ["Last reject", words(rejected.reason)],
  ].filter(Boolean);
}
