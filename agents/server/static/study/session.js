// An open study: the games of one import, each with its tree, and the place in one of them.
// Every change is stored at once, and whatever is opened next becomes a study of its own.

import { go } from "../shared/route.js";
import { forThisTab } from "../shared/store.js";
import { NAME_KEYS } from "../shared/words.js";
import { places, studies } from "./storage.js";
import { Tree } from "./tree.js";

const blank = () => ({ moves: [], winner: null });

/** Tells the other tabs which study has changed, so that they do not write over it. */
export const changes = new BroadcastChannel("hexenv:studies");

const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const addressOf = (id) => `/#study/${id}`;

/** A stored game, with the changes that were made to it. */
function treeOf({ played, tree, metadata = played.metadata }) {
  return new Tree({ ...played, metadata }, tree);
}

export const recordOf = (game) => (game.tree ? treeOf(game).record : game.played);

export class Session {
  tree;
  line; // The nodes of the line that is being stepped through, from the root.
  node; // The one that is on the board.
  #undos = [];

  constructor({ id, games } = { id: newId(), games: [{ played: blank() }] }, place = {}) {
    Object.assign(this, { id, games, number: place.number ?? 0 });
    this.tree = treeOf(games[this.number]);
    const tip = place.line ? this.tree.tipOf(this.tree.find(place.line)) : this.tree.end;
    this.line = tip.path;
    this.node = this.line[place.stone] ?? tip;
  }

  /** The stored study with this id, if there is one. */
  static async open(id, place) {
    const stored = await studies.read(id);
    return stored && new Session(stored, place ?? (await places.read(id)));
  }

  /** The record that gives the rules and the set-up. */
  get game() {
    return this.tree.played;
  }

  get place() {
    const { id, number, line, node } = this;
    return { id, number, line: line.at(-1).moves, stone: node.stone, time: Date.now() };
  }

  /** An empty study is stored only once it has changed. */
  get isStored() {
    return this.games.some(({ played, tree }) => tree || played.moves.length > 0 || played.setup);
  }

  get canUndo() {
    return this.#undos.length > 0;
  }

  /** Goes to any node, and takes up the line through it. */
  visit(node) {
    this.line = this.tree.tipOf(node).path;
    return this.goTo(node.stone);
  }

  goTo(stone) {
    this.node = this.line[Math.min(Math.max(stone, 0), this.line.length - 1)];
    return this.isStored && places.write(this.place);
  }

  play(cells, from = this.node) {
    return this.#edited(this.tree.add(from, cells));
  }

  promote() {
    this.tree.promote(this.line.at(-1));
    return this.#edited();
  }

  restoreGame() {
    this.tree.restoreGame();
    return this.#edited(this.tree.branchOf(this.node));
  }

  remove(node) {
    const restore = this.tree.remove(node);
    const before = this.node;
    this.#undos.push(() => {
      restore();
      return this.#edited(before);
    });
    return this.#edited(node.parent);
  }

  undo() {
    return this.#undos.pop()();
  }

  /** Sets the `[cell, highlight, label]` of each mark in this position. */
  mark(marks) {
    const { marks: _, ...others } = this.node.notes;
    this.node.notes = marks.length ? { ...others, marks } : others;
    return this.#store();
  }

  rename(player, name) {
    const { [NAME_KEYS[player]]: _, ...others } = this.game.metadata ?? {};
    this.game.metadata = name ? { ...others, [NAME_KEYS[player]]: name } : others;
    return this.#store();
  }

  #edited(node = this.node) {
    return Promise.all([this.#store(), this.visit(node)]);
  }

  async #store() {
    const { id, games, number } = this;
    const { moves, study } = this.tree.record;
    games[number] = { ...games[number], tree: { moves, study }, metadata: this.game.metadata };
    await studies.write({ id, games });
    changes.postMessage(id);
  }
}

/** Adds records to the user's studies, and gives their session. Known ones keep their lines. */
export async function keep(records, number) {
  const games = records.map((played) => ({ played }));
  const known = (await studies.readAll()).find((stored) => holds(stored.games, records));
  const stored = known ?? { id: newId(), games };
  if (!known) await studies.write(stored);
  const place = known && (await places.read(known.id));
  const session = new Session(stored, number === undefined ? place : { number });
  await places.write(session.place);
  return session;
}

export async function study(records, number) {
  go(addressOf((await keep(records, number)).id));
}

/** Whether `games` came from these records, and still have all that the records say. */
function holds(games, records) {
  const isWhole = ({ played, tree }) =>
    !tree || (!played.study && String(tree.moves) === String(played.moves));
  const same = (game, index) => JSON.stringify(game.played) === JSON.stringify(records[index]);
  return games.length === records.length && games.every(same) && games.every(isWhole);
}

/** Each stored study with its place, the one that was last looked at first. */
export async function listStudies() {
  const placeOf = new Map((await places.readAll()).map((place) => [place.id, place]));
  const listed = (await studies.readAll()).map((each) => ({
    ...each,
    place: placeOf.get(each.id),
  }));
  return listed.sort((a, b) => (b.place?.time ?? 0) - (a.place?.time ?? 0));
}

export const forget = (id) => Promise.all([studies.delete(id), places.delete(id)]);

/** Release 1 kept its games and one variation for the tab alone. They become a study. */
export async function adoptTabStudy() {
  const place = forThisTab.read("place");
  if (!place) return;
  const session = await keep(forThisTab.read("games", [blank()]), place.number);
  await session.play(place.line, session.tree.root);
  await session.goTo(place.stone);
  for (const key of ["games", "place"]) forThisTab.write(key, null);
}
