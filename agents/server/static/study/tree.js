// A game with its variations and notes, as a tree with a node for each stone.
// It is read from a record and written as one: docs/records.md describes the flat `study`.

import { Position, sameCell } from "../shared/rules.js";

const ENDING_KEYS = ["reason", "detail", "endreason"]; // Metadata that only the played game has.

/** The position after a stone. The root has no stone, and is the empty board or the set-up. */
class Node {
  children = []; // The first continues the line.
  notes = {}; // `marks`, and whatever else the record said, such as a clock.

  constructor(parent = null, cell = null) {
    Object.assign(this, { parent, cell, stone: parent ? parent.stone + 1 : 0 });
  }

  /** The nodes from the root to this one, so that each is at the index of its `stone`. */
  get path() {
    const path = [];
    for (let node = this; node; node = node.parent) path.push(node);
    return path.reverse();
  }

  get moves() {
    return cellsOf(this.path.slice(1));
  }

  /** This node, and the first child of each. */
  get line() {
    const line = [];
    for (let node = this; node; node = node.children[0]) line.push(node);
    return line;
  }

  get siblings() {
    return this.parent.children.filter((child) => child !== this);
  }

  child(cell) {
    return this.children.find((child) => sameCell(child.cell, cell));
  }

  append(cell) {
    this.children.push(new Node(this, cell));
    return this.children.at(-1);
  }

  /** Takes on the notes and the lines of `twin`, which has the same stone. */
  merge(twin) {
    Object.assign(this.notes, twin.notes);
    for (const next of twin.children) (this.child(next.cell) ?? this.append(next.cell)).merge(next);
  }
}

const cellsOf = (nodes) => nodes.map(({ cell }) => cell);

/** What a game's metadata says of other `moves`. Only stones that they share with it were given. */
function metadataFor(moves, game) {
  const kept = Object.entries(game.metadata ?? {}).filter(([key]) => !ENDING_KEYS.includes(key));
  const metadata = Object.fromEntries(kept);
  const given = game.moves.slice(0, Number(metadata.openingstones ?? 0));
  const own = given.findIndex((cell, stone) => !sameCell(cell, moves[stone]));
  return own < 0 ? metadata : { ...metadata, openingstones: String(own) };
}

export class Tree {
  root = new Node();
  end; // Of the main line. Stones placed after a game's last one are a variation.

  /** `played` is the record as it came. `moves` and `study` are the tree, if it has changed. */
  constructor(played, { moves, study } = played) {
    this.played = { ...played, study: null };
    const { variations = [], notes = [] } = study ?? {};
    const noted = new Set(notes.map(({ line, stone }) => `${line} ${stone}`));
    const lines = [];
    const grow = (start, cells) => {
      const line = [start];
      for (const cell of cells) {
        // A stone that repeats another is the same node, unless it has notes of its own.
        const twin = noted.has(`${lines.length} ${line.length}`) ? null : line.at(-1).child(cell);
        line.push(twin ?? line.at(-1).append(cell));
      }
      lines.push(line);
    };
    grow(this.root, moves);
    for (const each of variations) grow(lines[each.line][each.stone], each.moves);
    for (const { line, stone, ...rest } of notes) lines[line][stone].notes = rest;
    this.end = lines[0].at(-1);
  }

  /** Whether the main line is the game that was played. */
  get isPlayed() {
    return String(this.end.moves) === String(this.played.moves);
  }

  /** An opening stone alone is no game, but a place to start from. */
  get hasGame() {
    return this.played.moves.length > 1;
  }

  /** The whole tree as a record. Another main line does not have the game's result. */
  get record() {
    const record = { ...this.played, ...this.#flattened() };
    if (this.isPlayed) return record;
    const { winner } = new Position(record, record.moves);
    return { ...record, winner, metadata: metadataFor(record.moves, this.played) };
  }

  /** The node after `moves`, or after as many of them as the tree has. */
  find(moves) {
    let node = this.root;
    for (const cell of moves) {
      if (!node.child(cell)) break;
      node = node.child(cell);
    }
    return node;
  }

  /** The last node of the main line on the way to `node`. */
  branchOf(node) {
    const main = this.end.path;
    return node.path.findLast((each) => each === main[each.stone]);
  }

  isMain(node) {
    return this.branchOf(node) === node;
  }

  /** Where the line through `node` ends. */
  tipOf(node) {
    return this.isMain(node) ? this.end : this.#follow(node);
  }

  /** The node after `cells` are placed on `node`. Only those that the tree lacks are added. */
  add(node, cells) {
    for (const cell of cells) {
      const goesOn = node === this.end && !this.#endsGame(node);
      node = node.child(cell) ?? node.append(cell);
      if (goesOn) this.end = node;
    }
    return node;
  }

  /** Makes the line through `node` the main line. The former one becomes a variation. */
  promote(node) {
    this.end = this.#follow(node);
    for (const each of this.end.path.slice(1)) {
      each.parent.children = [each, ...each.siblings];
    }
  }

  /** Makes the game that was played the main line again, with any of it that was removed. */
  restoreGame() {
    this.promote(this.add(this.root, this.played.moves));
  }

  /** Takes out `node` and all after it, and gives a function that puts them back. */
  remove(node) {
    const { parent, siblings } = node;
    const lostEnd = this.isMain(node) ? this.end : null;
    parent.children = [...siblings];
    if (lostEnd) this.promote(parent);
    return () => {
      const main = this.end.moves;
      const twin = parent.child(node.cell);
      const isPlacedAgain = twin && !siblings.includes(twin);
      if (isPlacedAgain) node.merge(twin);
      parent.children = [...(isPlacedAgain ? twin.siblings : parent.children), node];
      this.promote(lostEnd ?? this.find(main));
    };
  }

  #follow(node) {
    return node.line.find((each) => this.#endsGame(each)) ?? node.line.at(-1);
  }

  #endsGame(node) {
    const { moves } = this.played;
    return this.hasGame && node.stone === moves.length && String(node.moves) === String(moves);
  }

  #flattened() {
    const { end } = this;
    // A variation must replace a stone, so what follows the end starts with a twin of it.
    const twin = Object.assign(new Node(end.parent, end.cell), { children: end.children });
    const twins = end.children.length ? [twin] : [];
    const branchesAt = (node) =>
      node === end ? [] : [...node.children.slice(1), ...(node === end.parent ? twins : [])];
    const [lines, variations, notes] = [[end.path], [], []];
    for (const [line, nodes] of lines.entries()) {
      for (const [stone, node] of nodes.entries()) {
        if (line > 0 && stone === 0) continue; // A variation starts on another line.
        if (Object.keys(node.notes).length) notes.push({ line, stone, ...node.notes });
        for (const branch of branchesAt(node)) {
          lines.push([node, ...branch.line]);
          variations.push({ line, stone, moves: cellsOf(branch.line) });
        }
      }
    }
    const study = variations.length || notes.length ? { variations, notes } : null;
    return { moves: end.moves, study };
  }
}
