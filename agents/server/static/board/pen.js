// Draws on the canvas by cells. Sizes are in cell widths, and colours are the theme's, by name.

const CORNERS = [0, 1, 2, 3, 4, 5].map((k) => [
  Math.sin((k * Math.PI) / 3),
  Math.cos((k * Math.PI) / 3),
]);
const DASHES = [0.12, 0.13];
const SMALLEST_TEXT = 7; // pixels

export class Pen {
  #context;
  #camera;
  #style;

  constructor(canvas, camera) {
    canvas.width = Math.round(camera.width * devicePixelRatio);
    canvas.height = Math.round(camera.height * devicePixelRatio);
    this.#context = canvas.getContext("2d");
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.#context, { lineCap: "round", lineJoin: "round" });
    Object.assign(this.#context, { textAlign: "center", textBaseline: "middle" });
    this.#camera = camera;
    this.#style = getComputedStyle(canvas);
  }

  /** The same figure on each cell: lines through `[x, y]` offsets from its centre. */
  figures(cells, lines, radius) {
    const path = new Path2D();
    const size = radius * this.#camera.scale;
    for (const [x, y] of cells.map((cell) => this.#camera.pointOf(cell))) {
      for (const [[firstX, firstY], ...rest] of lines) {
        path.moveTo(x + firstX * size, y + firstY * size);
        for (const [dx, dy] of rest) path.lineTo(x + dx * size, y + dy * size);
      }
    }
    return path;
  }

  hexagons(cells, radius) {
    return this.figures(cells, [[...CORNERS, CORNERS[0]]], radius);
  }

  circles(cells, radius) {
    const path = new Path2D();
    const size = radius * this.#camera.scale;
    for (const [x, y] of cells.map((cell) => this.#camera.pointOf(cell))) {
      path.moveTo(x + size, y);
      path.arc(x, y, size, 0, 2 * Math.PI);
    }
    return path;
  }

  /** From the first of `cells` to the last. */
  line(cells) {
    const path = new Path2D();
    path.moveTo(...this.#camera.pointOf(cells[0]));
    path.lineTo(...this.#camera.pointOf(cells.at(-1)));
    return path;
  }

  fill(path, colour, opacity = 1) {
    Object.assign(this.#context, { fillStyle: this.#colour(colour), globalAlpha: opacity });
    this.#context.fill(path);
  }

  stroke(path, colour, width, { dashed = false } = {}) {
    const { scale } = this.#camera;
    Object.assign(this.#context, { strokeStyle: this.#colour(colour), globalAlpha: 1 });
    this.#context.lineWidth = width * scale;
    this.#context.setLineDash(dashed ? DASHES.map((length) => length * scale) : []);
    this.#context.stroke(path);
  }

  write(cell, text, colour, height) {
    const pixels = height * this.#camera.scale;
    if (pixels < SMALLEST_TEXT) return;
    Object.assign(this.#context, { fillStyle: this.#colour(colour), globalAlpha: 1 });
    this.#context.font = `700 ${pixels}px ${this.#style.fontFamily}`;
    this.#context.fillText(text, ...this.#camera.pointOf(cell));
  }

  #colour(name) {
    return this.#style.getPropertyValue(`--${name}`);
  }
}
