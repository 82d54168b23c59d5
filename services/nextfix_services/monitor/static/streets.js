// A street map with no tiles: wherever the fleet has driven since the page was opened.

import { Sheet } from "./sheet.js";

const MAX_SEGMENTS = 40_000;
const CELL_M = 40;
const LONGEST_M = 350; // a longer hop says little about the road between its ends

export class Streets {
  segments = new Map();

  constructor(map) {
    this.sheet = new Sheet(map, "streets");
    map.on("moveend resize", () => this.redraw());
    this.redraw();
  }

  redraw() {
    this.sheet.clear();
    this.draw(this.segments.values());
  }

  draw(segments) {
    this.sheet.strokeLines(segments, "rgb(90 115 160 / 0.22)", 2);
  }

  learn(frame) {
    if (!frame.tailFixes) return;
    const fresh = [];
    for (let row = 0; row < frame.length && this.segments.size < MAX_SEGMENTS; row++) {
      const tail = frame.tail(row);
      const cellSize = 2 ** Math.round(Math.log2(CELL_M * frame.perMetre[row]));
      for (let end = 1; end < tail.length; end++) {
        const segment = tail.slice(end - 1, end + 1);
        const [[x0, y0], [x1, y1]] = segment;
        const cell = [x0 + x1, y0 + y1].map((twice) => Math.round(twice / 2 / cellSize)).join();
        const lengthM = Math.hypot(x1 - x0, y1 - y0) / frame.perMetre[row];
        if (lengthM > LONGEST_M || this.segments.has(cell)) continue;
        this.segments.set(cell, segment);
        fresh.push(segment);
      }
    }
    this.draw(fresh);
  }
}
