// The one board that all views share. A view gives it a scene:
//
//   position   the Position to draw
//   status     the words above it, and `player`, whose stone goes beside them
//   onPick     takes a legal cell that the user chose. Without it, no stone can be placed
//   picksAny   whether onPick also takes cells where no stone can go
//   threats    whether to mark them
//   pending    cells that have been sent, but not yet acknowledged
//   heat       [q, r, share] for the agent's preferred cells
//   line       { cell, player, number, isReply } for each cell of a forced win
//   tried      the stones that led to that line, which stay in view with it
//   better     cells to star, and `betterFor`, the player whose turn they are
//   defences   cells to give a shield
//   marks      the user's [cell, highlight, label] on cells

import { byId, span, stoneIcon, update } from "../shared/dom.js";
import { notify } from "../shared/notice.js";
import { Position, sameCell } from "../shared/rules.js";
import { MARKS, written } from "../shared/words.js";
import { Camera } from "./camera.js";
import { watchGestures } from "./gestures.js";
import { paint } from "./paint.js";
import { Pen } from "./pen.js";

const ZOOM_STEP = 1.25;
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
  #mouse = null; // Where it is, while the cursor follows it.
  #isTouched = false;
  #pressed = null; // The cell that was under the latest press.
  #picked = []; // The user's own stones, until they are in the position.
  #frame = null;

  constructor() {
    watchGestures(this.#canvas, {
      press: (point) => (this.#pressed = this.camera.cellAt(point)),
      tap: (byTouch) => this.#tap(this.#pressed, byTouch),
      hover: (point) => this.#point(null, { mouse: point }),
      pan: (dx, dy) => this.#steer(() => this.camera.pan(dx, dy)),
      zoom: (factor, point) => this.#zoom(factor, point),
    });
    this.#canvas.onkeydown = (event) => this.#press(event);
    this.#canvas.onblur = () => this.#point(null, { mouse: this.#mouse });
    byId("readout").onmousedown = (event) => event.preventDefault(); // The board keeps the focus.
    byId("readout").onclick = () => this.#asks && this.#tap(this.#cursor, true);
    byId("zoom-in").onclick = () => this.#zoom(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.#zoom(1 / ZOOM_STEP);
    byId("zoom-fit").onclick = () => this.fit();
    new ResizeObserver(() => this.#resize()).observe(this.#canvas);
  }

  /** Draws `scene`. The view moves only if something new is out of sight. */
  show(scene) {
    const [known, { position }] = [this.#scene, scene];
    this.#scene = scene;
    const fresh = this.#latestTurn().filter((cell) => known.position.owner(cell) === undefined);
    const isUsers = (cell) => this.#picked.some((each) => sameCell(each, cell));
    const hasEnded = position.isOver && fresh.length > 0;
    const isNews = hasEnded || !fresh.every(isUsers) || (scene.threats && !known.threats);
    this.#picked = scene.pending?.filter(isUsers) ?? [];
    if (isNews) this.#frameNews();
    if (this.#isFitted) this.#frameMarks(fresh);
    const icon = MARKS[scene.player] ? [stoneIcon(scene.player)] : [];
    update(byId("status"), scene.status ? [...icon, span("text", scene.status)] : []);
    this.#canvas.style.cursor = scene.onPick ? "pointer" : "grab";
    this.repaint();
  }

  /** Shows all stones, and from now on the cells of `subject` too. */
  fit(subject = this.#subject) {
    this.#subject = subject;
    this.#isFitted = true;
    this.#measure();
    this.camera.fit([
      ...subject,
      ...this.#scene.position.cells,
      ...this.#markedCells(),
      ...this.#news(),
    ]);
    this.#revealNews();
    this.repaint();
  }

  focus() {
    this.#canvas.focus({ preventScroll: true });
  }

  /** The cursor is always the cell under the mouse, even if it is the view that has moved. */
  repaint() {
    if (this.#mouse) this.#cursor = this.camera.cellAt(this.#mouse);
    this.#describeCursor(byId("readout"), this.#cursor);
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      paint(new Pen(this.#canvas, this.camera), this.camera, this.#scene, this.#cursor);
    });
  }

  /** What a player must see: the latest turn, and the six or else the threats. */
  #news() {
    const { position, threats } = this.#scene;
    const gaps = threats && !position.isOver ? position.threats().flatMap(({ gaps }) => gaps) : [];
    return [...this.#latestTurn(), ...position.winningLine, ...gaps];
  }

  #frameNews() {
    if (this.#isFitted && !this.#showsAll(this.#news())) this.fit();
    else this.#revealNews();
  }

  /** If they are too far apart for any view, the latest stones come first. */
  #revealNews() {
    const latest = this.#latestTurn();
    for (const cells of [this.#news(), latest, latest.slice(-1)]) this.camera.reveal(cells);
  }

  /** Where the whole game would make a forced win too small to read, the view closes in on it. */
  #frameMarks(fresh) {
    if (!this.#showsAll(this.#markedCells())) this.fit();
    const line = this.#scene.line?.map(({ cell }) => cell) ?? [];
    const stones = [...fresh, ...(this.#scene.tried ?? [])];
    if (line.length && this.camera.scale < LEGIBLE) this.camera.fit([...line, ...stones]);
  }

  #showsAll(cells) {
    return cells.every((cell) => this.camera.shows(cell));
  }

  #latestTurn() {
    return this.#scene.position.turns.at(-1)?.cells ?? [];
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

  #point(cell, { mouse = null, byTouch = false } = {}) {
    [this.#cursor, this.#mouse, this.#isTouched] = [cell, mouse, byTouch];
    this.repaint();
  }

  /** Whether a finger has chosen a cell, and has yet to confirm it. */
  get #asks() {
    const { position, onPick } = this.#scene;
    return Boolean(this.#isTouched && this.#cursor && onPick && !position.objection(this.#cursor));
  }

  #describeCursor(readout, cell) {
    const owner = cell && MARKS[this.#scene.position.owner(cell)];
    const words = cell
      ? `${written([cell])} ${this.#asks ? "Tap again to place" : (owner ?? "")}`
      : "";
    if (readout.textContent !== words) readout.textContent = words;
    readout.classList.toggle("asking", this.#asks);
  }

  /** A finger hides its cell, so its first tap only chooses one. */
  #tap(cell, byTouch) {
    const isConfirmed = !byTouch || this.#scene.picksAny || sameCell(cell, this.#cursor);
    if (byTouch) this.#point(isConfirmed ? null : cell, { byTouch });
    if (isConfirmed) this.#pick(cell);
  }

  #pick(cell) {
    const { position, onPick, picksAny } = this.#scene;
    const objection = !picksAny && position.objection(cell);
    if (!onPick) return;
    if (objection) return notify(objection);
    this.#picked.push(cell);
    onPick(cell);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key, repeat } = event;
    if (key in STEPS) this.#walk(STEPS[key]);
    else if (key === "Enter" || key === " ") this.#confirm(repeat);
    else if (key === "+" || key === "=") this.#zoom(ZOOM_STEP);
    else if (key === "-") this.#zoom(1 / ZOOM_STEP);
    else if (key.toLowerCase() === "f") this.fit();
    else return;
    event.preventDefault();
  }

  #walk(step) {
    const cell = step(
      this.#cursor ?? this.#latestTurn().at(-1) ?? this.#scene.position.cells[0] ?? [0, 0],
    );
    this.camera.reveal([cell]);
    this.#point(cell);
  }

  /** A key that is held down may be the one that opened the game, and so brought the focus here. */
  #confirm(isHeld) {
    if (isHeld) return;
    if (this.#cursor) this.#pick(this.#cursor);
    else this.#walk((cell) => cell);
  }
}

export const board = new Board();
