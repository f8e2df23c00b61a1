// The games under study, and the place in one of them. A reload keeps both.

import { go } from "../shared/route.js";
import { sameCell } from "../shared/rules.js";
import { forThisTab } from "../shared/store.js";

const BLANK = { moves: [], winner: null };

class Session {
  games = forThisTab.read("games", [BLANK]);
  number; // Which of the games.
  line; // Its moves, or a variation of them.
  stone; // How many of those are on the board.

  constructor() {
    Object.assign(this, forThisTab.read("place", { number: 0, line: [], stone: 0 }));
    if (!this.game) this.choose(0);
  }

  get game() {
    return this.games[this.number];
  }

  get moves() {
    return this.line.slice(0, this.stone);
  }

  /** How many moves the line shares with the game. */
  get branch() {
    const first = this.line.findIndex((cell, index) => !sameCell(cell, this.game.moves[index]));
    return first < 0 ? this.line.length : first;
  }

  get isVariation() {
    return this.branch < this.line.length;
  }

  /** The game, or the variation as a game of its own. */
  get record() {
    return this.isVariation
      ? { ...this.game, moves: this.line, winner: null, study: null, metadata: {} }
      : this.game;
  }

  load(games, number = 0) {
    this.games = games;
    forThisTab.write("games", games);
    this.choose(number);
  }

  choose(number) {
    this.number = number;
    this.visit(this.game.moves.length);
  }

  /** Goes to a position of the game, and drops any variation. */
  visit(stone) {
    this.line = this.game.moves;
    this.goTo(stone);
  }

  goTo(stone) {
    const { number, line } = this;
    this.stone = Math.min(Math.max(stone, 0), line.length);
    forThisTab.write("place", { number, line, stone: this.stone });
  }

  place(cell) {
    if (!sameCell(cell, this.line[this.stone])) this.line = [...this.moves, cell];
    if (!this.isVariation) this.line = this.game.moves;
    this.goTo(this.stone + 1);
  }
}

export const session = new Session();

export function study(games, number = 0) {
  session.load(games, number);
  go("/#study");
}
