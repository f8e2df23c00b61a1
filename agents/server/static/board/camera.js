// Which part of the endless plane is on screen. On the plane, neighbouring cells are 1 apart.

const ROW_HEIGHT = Math.sqrt(3) / 2;
const SMALLEST = 9; // Pixels from one cell to the next.
const LARGEST = 96;
const COMFORTABLE = 44;
const FEWEST_ACROSS = 11; // Cells, in a fitted view.
const FRAME = 1.5; // Cells of room around the stones.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const onPlane = ([q, r]) => [q + r / 2, r * ROW_HEIGHT];

/** The least and the greatest x of `points`, and the same for y. */
function extents(points) {
  return [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
}

function nearestCell([x, y]) {
  const row = Math.floor(y / ROW_HEIGHT);
  const [above, below] = [row, row + 1].map((r) => [Math.round(x - r / 2) + 0, r]);
  const gap = (cell) => Math.hypot(onPlane(cell)[0] - x, onPlane(cell)[1] - y);
  return gap(above) <= gap(below) ? above : below;
}

export class Camera {
  x = 0;
  y = 0;
  scale = COMFORTABLE;
  width = 0;
  height = 0;

  pointOf(cell) {
    const [x, y] = onPlane(cell);
    return [
      (x - this.x) * this.scale + this.width / 2,
      (y - this.y) * this.scale + this.height / 2,
    ];
  }

  cellAt(point) {
    return nearestCell(this.#under(point));
  }

  /** For each row on screen: its r, and its first and last q. */
  *rows() {
    const [left, top] = this.#under([0, 0]);
    const [right, bottom] = this.#under([this.width, this.height]);
    for (let r = Math.floor(top / ROW_HEIGHT); r <= Math.ceil(bottom / ROW_HEIGHT); r++) {
      yield [r, Math.floor(left - r / 2), Math.ceil(right - r / 2)];
    }
  }

  pan(dx, dy) {
    this.x -= dx / this.scale;
    this.y -= dy / this.scale;
  }

  /** Zooms, and keeps what is under `point` where it is. */
  zoom(factor, point = [this.width / 2, this.height / 2]) {
    const [x, y] = this.#under(point);
    this.scale = clamp(this.scale * factor, SMALLEST, LARGEST);
    const [movedX, movedY] = this.#under(point);
    this.x += x - movedX;
    this.y += y - movedY;
  }

  /** Centres `cells`, as large as is comfortable. */
  fit(cells) {
    const [[left, right], [top, bottom]] = extents((cells.length ? cells : [[0, 0]]).map(onPlane));
    const across = this.width / Math.max(right - left + 2 * FRAME, FEWEST_ACROSS);
    const down = this.height / (bottom - top + 2 * FRAME);
    this.scale = clamp(Math.min(across, down), SMALLEST, COMFORTABLE);
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
  }

  /** Moves only if one of `cells` is out of view, and zooms out and pans no further than it takes. */
  reveal(cells) {
    if (cells.every((cell) => this.shows(cell))) return;
    const [[left, right], [top, bottom]] = extents(cells.map(onPlane));
    const fitting = Math.min(this.width / (right - left + 2), this.height / (bottom - top + 2));
    this.scale = clamp(fitting, SMALLEST, this.scale);
    const [across, down] = [this.width, this.height].map((pixels) => pixels / this.scale / 2 - 1);
    this.x = clamp(this.x, right - across, left + across);
    this.y = clamp(this.y, bottom - down, top + down);
  }

  /** Whether all of `cell` is in view. */
  shows(cell) {
    const [x, y] = this.pointOf(cell);
    return Math.min(x, this.width - x, y, this.height - y) > this.scale / 2;
  }

  #under([x, y]) {
    return [
      this.x + (x - this.width / 2) / this.scale,
      this.y + (y - this.height / 2) / this.scale,
    ];
  }
}
