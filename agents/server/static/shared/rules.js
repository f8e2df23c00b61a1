// The rules, so that stepping through a game needs no request. The server has the last word.

const DIRECTIONS = [
  [1, 0],
  [0, 1],
  [1, -1],
];
const WIN_LENGTH = 6;
const THREAT_STONES = 4;
const STONES_PER_TURN = 2;
export const DEFAULT_RADIUS = 8;

export const keyOf = ([q, r]) => `${q},${r}`;

export const sameCell = (a, b) => Boolean(a && b) && a[0] === b[0] && a[1] === b[1];

export function distance([q, r], [otherQ, otherR]) {
  const [dq, dr] = [q - otherQ, r - otherR];
  return Math.max(Math.abs(dq), Math.abs(dr), Math.abs(dq + dr));
}

const stepped = ([q, r], [dq, dr], steps) => [q + steps * dq, r + steps * dr];

/** A record's set-up, with `moves` played on it. They are taken to be legal. */
export class Position {
  stones = new Map(); // key -> { cell, player }
  turns = []; // { number, player, stone: the moves before it, cells }

  constructor({ setup, radius, max_stones: maxStones }, moves) {
    this.radius = radius ?? DEFAULT_RADIUS;
    this.mover = setup?.to_move ?? 0;
    this.stonesLeft = setup?.stones_left ?? 1;
    for (const [q, r, player] of setup?.stones ?? []) this.#put([q, r], player);
    moves.forEach((cell, stone) => this.#play(cell, stone));
    this.winningLine = moves.length ? this.#sixThrough(moves.at(-1)) : [];
    this.winner = this.winningLine.length ? this.owner(moves.at(-1)) : null;
    this.isOver = this.winner !== null || this.stones.size >= (maxStones ?? Infinity);
  }

  get cells() {
    return [...this.stones.values()].map(({ cell }) => cell);
  }

  owner(cell) {
    return this.stones.get(keyOf(cell))?.player;
  }

  /** Why no stone can go on `cell`, or null if one can. */
  objection(cell) {
    if (this.isOver) return "The game is over";
    if (this.owner(cell) !== undefined) return "That cell is taken";
    const isNear = (stone) => distance(stone, cell) <= this.radius;
    if (this.stones.size === 0 || this.cells.some(isNear)) return null;
    return `A stone must be within ${this.radius} cells of another`;
  }

  /** Each window that holds four or more stones of one player, and none of the other. */
  threats() {
    const found = new Map();
    for (const { cell, player } of this.stones.values()) {
      for (const cells of windowsFrom(cell)) {
        const gaps = cells.filter((each) => this.owner(each) !== player);
        const isOpen = gaps.every((gap) => this.owner(gap) === undefined);
        if (isOpen && WIN_LENGTH - gaps.length >= THREAT_STONES) {
          found.set(cells.join(" "), { player, cells, gaps });
        }
      }
    }
    return [...found.values()];
  }

  #put(cell, player) {
    this.stones.set(keyOf(cell), { cell, player });
  }

  #play(cell, stone) {
    if (this.turns.at(-1)?.player !== this.mover) {
      this.turns.push({ number: this.turns.length + 1, player: this.mover, stone, cells: [] });
    }
    this.turns.at(-1).cells.push(cell);
    this.#put(cell, this.mover);
    this.stonesLeft -= 1;
    if (this.stonesLeft === 0) [this.mover, this.stonesLeft] = [1 - this.mover, STONES_PER_TURN];
  }

  #sixThrough(cell) {
    const isOwn = (other) => this.owner(other) === this.owner(cell);
    for (const direction of DIRECTIONS) {
      const run = [cell];
      while (isOwn(stepped(run[0], direction, -1))) run.unshift(stepped(run[0], direction, -1));
      while (isOwn(stepped(run.at(-1), direction, 1))) run.push(stepped(run.at(-1), direction, 1));
      if (run.length >= WIN_LENGTH) return run;
    }
    return [];
  }
}

/** The windows in which `cell` could be the first stone of a threat. */
function* windowsFrom(cell) {
  for (const direction of DIRECTIONS) {
    for (let before = 0; before <= WIN_LENGTH - THREAT_STONES; before++) {
      yield Array.from({ length: WIN_LENGTH }, (_, k) => stepped(cell, direction, k - before));
    }
  }
}
