// The vehicles in view, as monitor/frame.py packs them. x and y are Web Mercator, from 0 to 1.

const HEADER_BYTES = 48;
const EQUATOR_M = 40_030_229;
const [LAT, LON, FIX_S, FIRST_LEAD_S, FALLBACK, OFFSETS] = [0, 1, 2, 3, 4, 5];

const mercatorX = (lon) => lon / 360 + 0.5;
const mercatorY = (lat) => 0.5 - Math.asinh(Math.tan((lat * Math.PI) / 180)) / (2 * Math.PI);

export class Frame {
  constructor(buffer) {
    const header = new Float64Array(buffer, 0, HEADER_BYTES / 8);
    [this.timeMs, this.stepS, this.inView, this.length, this.pathPoints, this.tailFixes] = header;
    this.width = OFFSETS + 2 * (this.pathPoints + this.tailFixes);
    this.rows = new Float32Array(buffer, HEADER_BYTES);
    this.x = this.column(LON).map(mercatorX);
    this.y = this.column(LAT).map(mercatorY);
    this.perMetre = this.column(LAT).map((lat) => 1 / EQUATOR_M / Math.cos((lat * Math.PI) / 180));
  }

  column(index) {
    return new Float64Array(this.length).map((_, row) => this.rows[row * this.width + index]);
  }

  /** The corners of the fleet, less the strays that would shrink it to a dot. */
  bounds() {
    const stray = Math.floor(this.length / 100);
    const [lats, lons] = [LAT, LON].map((index) => this.column(index).sort());
    return [stray, this.length - 1 - stray].map((rank) => [lats[rank], lons[rank]]);
  }

  /** Point 0 is the fix. */
  pathPoint(row, point) {
    if (point === 0) return [this.x[row], this.y[row]];
    const at = row * this.width + OFFSETS + 2 * (point - 1);
    const scale = this.perMetre[row];
    return [this.x[row] + this.rows[at] * scale, this.y[row] - this.rows[at + 1] * scale];
  }

  /** The fix and the fixes before it, newest first. */
  tail(row) {
    const lats = row * this.width + OFFSETS + 2 * this.pathPoints;
    const points = [this.pathPoint(row, 0)];
    for (let at = lats; at < lats + this.tailFixes; at++) {
      if (Number.isNaN(this.rows[at])) continue;
      points.push([mercatorX(this.rows[at + this.tailFixes]), mercatorY(this.rows[at])]);
    }
    return points;
  }

  /** How many points along its path a vehicle is, this long after the frame's time. */
  progress(row, afterS) {
    const sinceFixS = afterS - this.rows[row * this.width + FIX_S];
    const firstS = this.rows[row * this.width + FIRST_LEAD_S];
    if (sinceFixS < firstS) return Math.max(sinceFixS / firstS, 0);
    return 1 + (sinceFixS - firstS) / this.stepS;
  }

  status(row) {
    if (this.progress(row, 0) > this.pathPoints) return "silent";
    return this.rows[row * this.width + FALLBACK] ? "fallback" : "predicted";
  }

  position(row, afterS) {
    const progress = Math.min(this.progress(row, afterS), this.pathPoints);
    const point = Math.min(Math.floor(progress), this.pathPoints - 1);
    const [fromX, fromY] = this.pathPoint(row, point);
    const [toX, toY] = this.pathPoint(row, point + 1);
    const share = progress - point;
    return [fromX + (toX - fromX) * share, fromY + (toY - fromY) * share];
  }
}
