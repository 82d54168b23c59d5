// The whole fleet on canvases: tails and paths once per frame of data, dots at every repaint.

import { request } from "./api.js";
import { Frame } from "./frame.js";
import { Sheet } from "./sheet.js";
import { Streets } from "./streets.js";
import { $, count } from "./text.js";

const DOT_COLOURS = { silent: "#55647d", fallback: "#ffb454", predicted: "#d9fff8" };
// Paths fade with their lead: [first point, last point, opacity].
const PATH_PARTS = [[0, 3, 0.8], [3, 6, 0.4], [6, 12, 0.16]];
const MAX_GLIDE_MS = 3000;

export class FleetLayer {
  frame = null;
  rowsByStatus = {};
  /** Recent [browser time, fleet time]: a replay's clock runs faster than ours. */
  clockReadings = [];
  fetches = 0;

  constructor(map) {
    this.map = map;
    map.createPane("fleet").style.zIndex = 300;
    this.streets = new Streets(map);
    this.paths = new Sheet(map, "paths");
    this.dots = new Sheet(map, "dots");
    map.on("moveend resize", () => this.drawPaths());
    const repaint = () => {
      this.drawDots();
      requestAnimationFrame(repaint);
    };
    repaint();
  }

  async fetchFrame(parameters) {
    return new Frame(await (await request("map/frame", parameters)).arrayBuffer());
  }

  async showAll() {
    const frame = await this.fetchFrame();
    if (frame.length) this.map.fitBounds(frame.bounds(), { maxZoom: 15, padding: [30, 30] });
  }

  async refresh() {
    const ticket = ++this.fetches;
    const frame = await this.fetchFrame({ bbox: boxOf(this.map.getBounds()) });
    if (ticket !== this.fetches) return;
    this.frame = frame;
    this.rowsByStatus = { silent: [], fallback: [], predicted: [] };
    for (let row = 0; row < frame.length; row++) this.rowsByStatus[frame.status(row)].push(row);
    this.clockReadings = [...this.clockReadings.slice(-5), [performance.now(), frame.timeMs]];
    this.streets.learn(frame);
    this.drawPaths();
    const hint = frame.tailFixes ? "" : ", zoom in for paths";
    $("#in-view").textContent = `${count(frame.inView)} in view${hint}`;
  }

  secondsSinceFrame() {
    const [first, last] = [this.clockReadings[0], this.clockReadings.at(-1)];
    const rate = Math.max((last[1] - first[1]) / (last[0] - first[0]) || 1, 1);
    return (Math.min(performance.now() - last[0], MAX_GLIDE_MS) * rate) / 1000;
  }

  drawPaths() {
    const { frame, paths } = this;
    paths.clear();
    if (!frame?.tailFixes) return;
    const rows = [...this.rowsByStatus.predicted, ...this.rowsByStatus.fallback];
    paths.strokeLines(rows.map((row) => frame.tail(row)), "rgb(122 162 247 / 0.35)", 1.25);
    for (const [first, last, opacity] of PATH_PARTS) {
      const part = (row) =>
        Array.from({ length: last - first + 1 }, (_, point) => frame.pathPoint(row, first + point));
      paths.strokeLines(rows.map(part), `rgb(61 219 196 / ${opacity})`, 1.5);
    }
  }

  drawDots() {
    const { frame, dots } = this;
    if (!frame) return;
    dots.clear();
    const afterS = this.secondsSinceFrame();
    for (const [status, rows] of Object.entries(this.rowsByStatus)) {
      dots.pen.fillStyle = DOT_COLOURS[status];
      for (const row of rows) {
        const place = status === "silent" ? frame.pathPoint(row, 0) : frame.position(row, afterS);
        const [x, y] = dots.pixel(place);
        if (frame.tailFixes) {
          dots.pen.beginPath();
          dots.pen.arc(x, y, frame.length > 500 ? 2 : 2.75, 0, 2 * Math.PI);
          dots.pen.fill();
        } else {
          dots.pen.fillRect(Math.round(x) - 1, Math.round(y) - 1, 2, 2);
        }
      }
    }
  }
}

/** Leaflet's bounds as the API's bbox. */
export function boxOf(bounds) {
  const [west, east] = [bounds.getWest(), bounds.getEast()];
  const wrap = (lon) => L.Util.wrapNum(lon, [-180, 180], true);
  const [south, north] = [Math.max(bounds.getSouth(), -90), Math.min(bounds.getNorth(), 90)];
  return east - west >= 360 ? [-180, south, 180, north] : [wrap(west), south, wrap(east), north];
}
