// A missed win to try again. Any turn that keeps a forced win is right, and the server defends.

import { board } from "../board/board.js";
import { mount } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position } from "../shared/rules.js";
import { forThisTab } from "../shared/store.js";
import { counted, MARKS, situation, written } from "../shared/words.js";
import { fetchDefence, numberedLine } from "./analysis.js";

export function posePuzzle(game, turn) {
  forThisTab.write("puzzle", { game, turn });
  go("/#puzzle");
}

export function showPuzzle(signal) {
  const posed = forThisTab.read("puzzle");
  if (posed) new Puzzle(posed).open(signal);
  else go("/#study", { replace: true });
}

class Puzzle {
  #refs = mount("puzzle");
  #trial = new AbortController();
  #game;
  #turn;
  #moves;

  constructor({ game, turn }) {
    [this.#game, this.#turn] = [game, turn];
  }

  open(signal) {
    const { number, player, win_turns: turns, win_line: line } = this.#turn;
    this.#refs.title.textContent = `${MARKS[player]} wins in ${counted(turns, "turn")}`;
    this.#refs.task.textContent =
      `${MARKS[player]} missed this on turn ${number}. ` +
      "Make six, or else threats that take both of your opponent's stones to block.";
    this.#refs.retry.onclick = () => this.#begin();
    this.#refs.reveal.onclick = () => {
      this.#begin();
      const words = "Play the filled numbers in order. The hollow ones are the longest defence.";
      this.#show(words, { line: numberedLine(this.#game, this.#moves, line) });
    };
    signal.addEventListener("abort", () => this.#trial.abort());
    this.#begin();
    board.fit([]);
  }

  #begin() {
    this.#trial.abort();
    this.#trial = new AbortController();
    this.#moves = this.#game.moves.slice(0, this.#turn.stone);
    this.#show("Find the first turn.");
  }

  #place(cell, line) {
    this.#moves.push(cell);
    const { winner, isOver, mover } = new Position(this.#game, this.#moves);
    if (isOver) this.#show(winner === null ? "The board is full." : "Solved: six in a line.");
    else if (mover === this.#turn.player) this.#show("One more stone.", { line });
    else
      attempt(
        () => this.#defend(line),
        (cause) => this.#show(cause, { isOpen: false }),
      );
  }

  async #defend(line) {
    this.#show("The defender is thinking.", { isOpen: false });
    const reply = await fetchDefence(this.#game, this.#moves, this.#trial.signal);
    this.#moves.push(...reply.cells);
    const after = `After ${written(reply.cells)}`;
    if (reply.escapes) this.#show(`Not that. ${after}, no forced win is left.`, { isOpen: false });
    else if (!reply.win_turns)
      this.#show(`${after}, the solver cannot tell. Play on, or start again.`);
    else {
      const next = line.length ? numberedLine(this.#game, this.#moves, reply.win_line) : [];
      this.#show(`${after}, you win in ${counted(reply.win_turns, "turn")}. Go on.`, {
        line: next,
      });
    }
  }

  /** Once the solution is shown, its `line` stays on the board and follows the play. */
  #show(verdict, { isOpen = true, line = [] } = {}) {
    const position = new Position(this.#game, this.#moves);
    this.#refs.verdict.textContent = verdict;
    board.show({
      position,
      status: situation(position),
      player: position.isOver ? position.winner : position.mover,
      onPick: isOpen && !position.isOver ? (cell) => this.#place(cell, line) : null,
      line: line.filter(({ cell }) => position.owner(cell) === undefined),
    });
  }
}
