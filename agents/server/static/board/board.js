// The one board that all views share. A view gives it a scene:
//
//   position   the Position to draw
//   status     the words above it, and `player`, whose stone goes beside them
//   onPick     takes a legal cell that the user chose. Without it, no stone can be placed
//   threats    whether to mark them
//   pending    cells that have been sent, but not yet acknowledged
//   heat       [q, r, share] for the agent's preferred cells
//   line       { cell, player, number } for each cell of a forced win
//   better     cells to star

import { byId, span, stoneIcon, update } from "../shared/dom.js";
import { notify } from "../shared/notice.js";
import { Position, sameCell } from "../shared/rules.js";
import { MARKS, written } from "../shared/words.js";
import { Camera } from "./camera.js";
import { watchGestures } from "./gestures.js";
import { paint } from "./paint.js";
import { Pen } from "./pen.js";

const ZOOM_STEP = 1.25;
const STATUS_PIXELS = 52;
const LEGIBLE = 26; // Pixels from one cell to the next, for the number in a disc.

// Up and down zigzag, so that the cursor keeps to one column of the screen.
const STEPS = {
  ArrowLeft: ([q, r]) => [q - 1, r],
  ArrowRight: ([q, r]) => [q + 1, r],
  ArrowUp: ([q, r]) => [q + (r % 2 ? 1 : 0), r - 1],
  ArrowDown: ([q, r]) => [q - (r % 2 ? 0 : 1), r + 1],
};

class Board {
  camera = new Camera();
  #canvas = byId("board");
  #scene = { position: new Position({}, []) };
  #subject = []; // Cells to keep in view, besides the position's own.
  #isFitted = true; // Until the user pans or zooms, a resize fits the stones again.
  #cursor = null;
  #isTouched = false;
  #frame = null;

  constructor() {
    watchGestures(this.#canvas, {
      tap: (point, byTouch) => this.#tap(this.camera.cellAt(point), byTouch),
      hover: (point) => this.#point(point && this.camera.cellAt(point)),
      pan: (dx, dy) => this.#steer(() => this.camera.pan(dx, dy)),
      zoom: (factor, point) => this.#zoom(factor, point),
    });
    this.#canvas.onkeydown = (event) => this.#press(event);
    this.#canvas.onblur = () => this.#point(null);
    byId("zoom-in").onclick = () => this.#zoom(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.#zoom(1 / ZOOM_STEP);
    byId("zoom-fit").onclick = () => this.fit();
    new ResizeObserver(() => this.#resize()).observe(this.#canvas);
  }

  /** Draws `scene`. The view moves only if a new stone or a mark is out of sight. */
  show(scene) {
    const known = this.#scene.position;
    const latest = scene.position.turns.at(-1)?.cells ?? [];
    const fresh = latest.filter((cell) => known.owner(cell) === undefined);
    this.#scene = scene;
    this.camera.covered = scene.status ? STATUS_PIXELS : 0;
    if (this.#isFitted) this.#frameMarks(fresh);
    fresh.forEach((cell) => this.camera.reveal(cell));
    const icon = MARKS[scene.player] ? [stoneIcon(scene.player)] : [];
    update(byId("status"), scene.status ? [...icon, span("text", scene.status)] : []);
    this.#canvas.style.cursor = scene.onPick ? "pointer" : "grab";
    this.#point(this.#cursor, this.#isTouched);
  }

  /** Shows all stones, and from now on the cells of `subject` too. */
  fit(subject = this.#subject) {
    this.#subject = subject;
    this.#isFitted = true;
    this.#measure();
    this.camera.fit([...subject, ...this.#scene.position.cells, ...this.#markedCells()]);
    const latest = this.#latestCell();
    if (latest) this.camera.reveal(latest);
    this.repaint();
  }

  focus() {
    this.#canvas.focus({ preventScroll: true });
  }

  repaint() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      paint(new Pen(this.#canvas, this.camera), this.camera, this.#scene, this.#cursor);
    });
  }

  /** Where the whole game would make a forced win too small to read, the view closes in on it. */
  #frameMarks(fresh) {
    const isHidden = (cell) => !this.camera.shows(cell);
    if ([...fresh, ...this.#markedCells()].some(isHidden)) this.fit();
    const line = this.#scene.line?.map(({ cell }) => cell) ?? [];
    if (line.length && this.camera.scale < LEGIBLE) this.camera.fit([...line, ...fresh]);
  }

  #latestCell() {
    return this.#scene.position.turns.at(-1)?.cells.at(-1);
  }

  #markedCells() {
    const { line = [], better = [] } = this.#scene;
    return [...line.map(({ cell }) => cell), ...better];
  }

  #measure() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    Object.assign(this.camera, { width, height });
  }

  #resize() {
    this.#measure();
    if (this.#isFitted) {
      this.fit();
      this.#frameMarks([]);
    } else this.repaint();
  }

  #steer(move) {
    move();
    this.#isFitted = false;
    this.repaint();
  }

  #zoom(factor, point) {
    this.#steer(() => this.camera.zoom(factor, point));
  }

  #point(cell, byTouch = false) {
    [this.#cursor, this.#isTouched] = [cell, byTouch];
    const words = cell ? this.#describe(cell) : "";
    if (byId("readout").textContent !== words) byId("readout").textContent = words;
    this.repaint();
  }

  #describe(cell) {
    const { position, onPick } = this.#scene;
    const asks = this.#isTouched && onPick && !position.objection(cell);
    return `${written([cell])} ${asks ? "Tap again to place" : (MARKS[position.owner(cell)] ?? "")}`;
  }

  /** A finger hides its cell, so its first tap only chooses one. */
  #tap(cell, byTouch) {
    const isConfirmed = !byTouch || sameCell(cell, this.#cursor);
    this.#point(byTouch && isConfirmed ? null : cell, byTouch);
    if (isConfirmed) this.#pick(cell);
  }

  #pick(cell) {
    const { position, onPick } = this.#scene;
    const objection = position.objection(cell);
    if (onPick && objection) notify(objection);
    else onPick?.(cell);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    if (key in STEPS) this.#walk(STEPS[key]);
    else if (key === "Enter" || key === " ") this.#confirm();
    else if (key === "+" || key === "=") this.#zoom(ZOOM_STEP);
    else if (key === "-") this.#zoom(1 / ZOOM_STEP);
    else if (key.toLowerCase() === "f") this.fit();
    else return;
    event.preventDefault();
  }

  #walk(step) {
    const cell = step(
      this.#cursor ?? this.#latestCell() ?? this.#scene.position.cells[0] ?? [0, 0],
    );
    this.camera.reveal(cell);
    this.#point(cell);
  }

  #confirm() {
    if (this.#cursor) this.#pick(this.#cursor);
    else this.#walk((cell) => cell);
  }
}

export const board = new Board();
