// The review of the whole game: its graph, its findings and its list of turns.

import { element, listItem, span, update } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { Position } from "../shared/rules.js";
import { turnParts } from "../shared/turn-row.js";
import { counted, forX, MARKS, outcome, pairing, signed, written } from "../shared/words.js";
import { fetchReview } from "./analysis.js";
import { valueGraph } from "./graph.js";
import { posePuzzle } from "./puzzle.js";

const endOf = (turn) => turn.stone + turn.cells.length;

export class ReviewPanel {
  #review = { turns: [], losingTurn: null, isDone: false };
  #stone = null;
  #refs;
  #game;
  #turns;
  #onVisit;

  /** `onVisit` takes the number of moves in a position that the user picks. */
  constructor(refs, game, onVisit) {
    [this.#refs, this.#game, this.#onVisit] = [refs, game, onVisit];
    this.#turns = new Position(game, game.moves).turns;
    refs.review.hidden = game.moves.length === 0;
    refs.title.textContent = `${pairing(game)}: ${outcome(game)}`;
    refs.turns.append(...this.#turns.map((turn) => this.#row(turn)));
  }

  /** Has the server go through the game, and calls `onProgress` as it does. */
  start(signal, onProgress) {
    if (this.#turns.length === 0) return;
    this.#refs.summary.textContent = "Analysing";
    const progress = (review) => {
      this.#absorb(review);
      onProgress();
    };
    const fail = (cause) => {
      const again = element(
        "button",
        { onclick: () => this.start(signal, onProgress) },
        "Try again",
      );
      this.#refs.summary.textContent = cause;
      this.#refs.findings.append(again);
    };
    attempt(() => fetchReview(this.#game, signal, progress), fail);
  }

  /** The reviewed turn that ends after so many moves, if any. */
  turnEndingAt(stone) {
    return this.#review.turns.find((turn) => endOf(turn) === stone);
  }

  remarkOn(turn) {
    if (!turn) return "";
    const faults = [];
    if (turn.escape) faults.push(`missed a win in ${turn.win_turns}`);
    if (turn.number === this.#review.losingTurn) faults.push("lost the game");
    const verdict = faults.length ? `Turn ${turn.number} ${faults.join(" and ")}. ` : "";
    if (!turn.better) return verdict;
    const value = signed(forX(turn.better_value, turn.player));
    return `${verdict}Better for ${MARKS[turn.player]} was ★ ${written(turn.better)}, at ${value}.`;
  }

  /** Marks the position after `stone` moves. */
  show(stone) {
    const { graph, turns: list } = this.#refs;
    const stones = this.#game.moves.length;
    if (stones) graph.replaceChildren(valueGraph(this.#review, stones, stone, this.#onVisit));
    if (stone === this.#stone) return;
    this.#stone = stone;
    this.#turns.forEach((turn, index) => {
      const row = list.children[index].firstChild;
      const isCurrent = turn.stone < stone && stone <= endOf(turn);
      row.ariaCurrent = isCurrent ? "step" : null;
      if (isCurrent) scrollWithin(list, row);
    });
  }

  #row(turn) {
    const onclick = () => this.#onVisit(endOf(turn));
    return listItem("button", { onclick }, ...turnParts(turn), span("tag", ""), span("aside", ""));
  }

  #absorb(review) {
    this.#review = review;
    for (const turn of review.turns) {
      const [tag, value] =
        this.#refs.turns.children[turn.number - 1].querySelectorAll(".tag, .aside");
      tag.textContent = this.#tagOf(turn);
      value.textContent ||= signed(forX(turn.value_after, turn.player));
    }
    this.#refs.summary.textContent = this.#summary();
    update(this.#refs.findings, this.#findings());
  }

  #tagOf(turn) {
    if (turn.number === this.#review.losingTurn) return "■ Losing turn";
    if (turn.escape) return "◆ Missed win";
    if (turn.win_turns) return `Win in ${turn.win_turns}`;
    return turn.better ? "★ Mistake" : "";
  }

  #summary() {
    const { turns, isDone } = this.#review;
    if (!isDone) return `Analysed ${turns.length} of ${counted(this.#turns.length, "turn")}`;
    const missed = turns.some(({ escape }) => escape);
    return missed ? "Try each missed win as a puzzle:" : "No missed win was found";
  }

  #findings() {
    const { turns, losingTurn } = this.#review;
    const chip = (text, onclick) => element("button", { onclick }, text);
    const puzzles = turns
      .filter(({ escape }) => escape)
      .map((turn) => {
        const text = `◆ Turn ${turn.number}: ${MARKS[turn.player]} wins in ${turn.win_turns}`;
        return chip(text, () => posePuzzle(this.#game, turn));
      });
    if (!losingTurn) return puzzles;
    const visit = () => this.#onVisit(endOf(turns[losingTurn - 1]));
    return [...puzzles, chip(`■ Losing turn: ${losingTurn}`, visit)];
  }
}

/** Unlike scrollIntoView, this leaves the panel around the list where it is. */
function scrollWithin(list, row) {
  const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop);
}
