// A canvas that covers the map's view, drawn on in Web Mercator units.

export class Sheet {
  constructor(map, className) {
    this.map = map;
    this.canvas = L.DomUtil.create("canvas", className, map.getPane("fleet"));
    this.pen = this.canvas.getContext("2d");
  }

  /** Wipe it, and lay it over the view as that is now. */
  clear() {
    const { map, canvas, pen } = this;
    const size = map.getSize();
    const { x: width, y: height } = size.multiplyBy(devicePixelRatio).round();
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    }
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, size.x, size.y);
    this.scale = map.options.crs.scale(map.getZoom());
    this.corner = map.getPixelBounds().min;
    this.middleX = (this.corner.x + size.x / 2) / this.scale;
  }

  /** The world repeats: this is the pixel in the copy nearest the view. */
  pixel([x, y]) {
    const nearX = x - Math.round(x - this.middleX);
    return [nearX * this.scale - this.corner.x, y * this.scale - this.corner.y];
  }

  strokeLines(lines, colour, width) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    // One by one: a single path with thousands of crossings is far slower to fill.
    for (const line of lines) {
      pen.beginPath();
      for (const point of line) pen.lineTo(...this.pixel(point));
      pen.stroke();
    }
  }
}
