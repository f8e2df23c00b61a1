// A turn to find: one that keeps a forced win, or one that holds. The server judges each try, and
// its reply is played on the board.

import { board } from "../board/board.js";
import { mount, showText } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position } from "../shared/rules.js";
import { forThisTab } from "../shared/store.js";
import { counted, MARKS, situation } from "../shared/words.js";
import { cutTo, judge, numberedLine } from "./analysis.js";
import { addressOf, keep, Session } from "./session.js";

const TASKS = {
  win: "Make six, or else threats that take both of your opponent's stones to block.",
  hold: "Find a turn after which your opponent has no forced win.",
};
const FIRST_WORDS = { win: "Find the first turn.", hold: "Find the defence." };
const SOLUTIONS = {
  win: "Play the filled numbers in order. The hollow ones are the longest defence.",
  hold: "Play the stars.",
};

/** Poses a reviewed turn of a study. The line that ends at `node` has that turn. */
export function posePuzzle({ id, number, game }, node, turn) {
  forThisTab.write("puzzle", { game: cutTo(game, node.moves), turn, id, number });
  forThisTab.write("attempt", null);
  go("/#puzzle");
}

export function showPuzzle(signal) {
  const { game, turn, id, number } = forThisTab.read("puzzle", {});
  if (!turn) return go("/#study", { replace: true });
  const [refs, mark, goal] = [mount("puzzle"), MARKS[turn.player], turn.puzzle ?? "win"];
  refs.title.textContent =
    goal === "win" ? `${mark} wins in ${counted(turn.win_turns, "turn")}` : `${mark} can hold`;
  refs.origin.textContent = `${mark} missed this on turn ${turn.number}.`;
  refs.back.hidden = false;
  refs.back.href = id ? addressOf(id) : "/#study";
  const puzzle = {
    game: cutTo(game, game.moves.slice(0, turn.stone)),
    goal,
    solution: goal === "win" ? turn.win_line : turn.better,
  };
  new Puzzle(refs, puzzle, signal, { findStudy: () => id && Session.open(id, { number }) }).open();
}

export class Puzzle {
  #trial = new AbortController();
  #refs;
  #game;
  #goal;
  #solution;
  #signal;
  #hooks;

  // What a reload keeps:
  //   moves        all that are on the board
  //   mood, text   the verdict: "solved", "right", "wrong", or none yet
  //   line, stars  the solution, once it has been asked for; or the answer to a wrong try
  //   isTried      whether the turn is with the judge
  //   before       the state in which the user began this turn
  #state;

  /**
   * `game` ends at the position to solve. Of the `hooks`, `onSolved` and `onMissed` hear how it
   * goes, and `findStudy` gives the study that the puzzle is from.
   */
  constructor(refs, { game, goal, solution }, signal, hooks) {
    [this.#refs, this.#signal, this.#hooks] = [refs, signal, hooks];
    [this.#game, this.#goal, this.#solution] = [game, goal, solution];
  }

  open() {
    const refs = this.#refs;
    refs.task.textContent = TASKS[this.#goal];
    refs.restart.onclick = () => this.#enter(this.#start);
    refs.retry.onclick = () => this.#enter(this.#state.before);
    refs.askAgain.onclick = () => this.#enter(this.#state);
    refs.playOut.onclick = () => this.#playOut();
    refs.reveal.onclick = () => {
      this.#hooks.onMissed?.();
      this.#enter({ ...this.#start, text: SOLUTIONS[this.#goal], ...this.#solutionMarks });
    };
    refs.toStudy.onclick = () => attempt(() => this.#addToStudy());
    this.#signal.addEventListener("abort", () => this.#trial.abort());
    const kept = forThisTab.read("attempt");
    this.#enter(kept?.key === this.#key ? kept.state : this.#start);
    board.fit([]);
    board.focus();
  }

  get #key() {
    return JSON.stringify([this.#goal, this.#game]);
  }

  get #start() {
    return { moves: this.#game.moves, text: FIRST_WORDS[this.#goal] };
  }

  get #solutionMarks() {
    if (this.#goal === "hold") return { stars: this.#solution };
    return { line: numberedLine(this.#game, this.#game.moves, this.#solution) };
  }

  /** The cells of a refutation that are not on the board yet. */
  get #unplayed() {
    const { moves, mood, line } = this.#state;
    const position = this.#position(moves);
    const cells = mood === "wrong" ? line.map(({ cell }) => cell) : [];
    return cells.filter((cell) => position.owner(cell) === undefined);
  }

  #place(cell) {
    const { line, stars, before = this.#state } = this.#state;
    const moves = [...this.#state.moves, cell];
    const { isOver, mover } = this.#position(moves);
    const isTried = isOver || mover !== this.#position(before.moves).mover;
    const text = isTried ? "Thinking." : "One more stone.";
    this.#enter({ moves, text, line, stars, before, isTried });
  }

  #position(moves) {
    return new Position(this.#game, moves);
  }

  #enter(state) {
    this.#trial.abort();
    this.#trial = new AbortController();
    this.#state = state;
    forThisTab.write("attempt", { key: this.#key, state });
    this.#render();
    if (!state.isTried) return;
    attempt(
      () => this.#judge(state),
      (fault) => this.#render(fault),
    );
  }

  async #judge({ moves: tried, line: hint, before }) {
    const verdict = await judge(this.#game, tried, this.#goal, this.#trial.signal);
    const { reply, text } = verdict;
    const moves = [...tried, ...reply];
    if (verdict.solved) {
      this.#hooks.onSolved?.();
      this.#enter({ moves, text, mood: "solved" });
    } else if (verdict.right) {
      const line = hint && numberedLine(this.#game, moves, verdict.win_line);
      this.#enter({ moves, text, mood: "right", line });
    } else {
      this.#hooks.onMissed?.();
      const line = numberedLine(this.#game, tried, verdict.refutation);
      this.#enter({ moves, text, mood: "wrong", line, before });
    }
  }

  /** Plays the next turn of the refutation. */
  #playOut() {
    const { moves } = this.#state;
    const turn = this.#unplayed.slice(0, this.#position(moves).stonesLeft);
    this.#enter({ ...this.#state, moves: [...moves, ...turn] });
  }

  async #addToStudy() {
    const { moves } = this.#state;
    const played = { ...this.#game, winner: null };
    const session = (await this.#hooks.findStudy?.()) || (await keep([played]));
    await session.play([...moves, ...this.#unplayed], session.tree.root);
    await session.goTo(moves.length);
    go(addressOf(session.id));
  }

  #render(fault) {
    const [refs, focused] = [this.#refs, document.activeElement];
    const { moves, mood, text, line = [], stars = [], before, isTried } = this.#state;
    const isDecided = mood === "solved" || mood === "wrong";
    showText(refs.verdict, fault ?? text);
    refs.verdict.dataset.mood = mood ?? "";
    refs.askAgain.hidden = !fault;
    refs.retry.hidden = !before;
    refs.retry.textContent = mood === "wrong" ? "Try another turn" : "Take back";
    refs.playOut.hidden = this.#unplayed.length === 0;
    refs.restart.disabled = moves.length === this.#game.moves.length;
    refs.toStudy.hidden = !isDecided;

    const position = this.#position(moves);
    const isFree = (cell) => position.owner(cell) === undefined;
    board.show({
      position,
      status: situation(position),
      player: position.isOver ? position.winner : position.mover,
      onPick: isTried || isDecided ? null : (cell) => this.#place(cell),
      line: line.filter(({ cell }) => isFree(cell)),
      better: stars.filter(isFree),
      tried: before && moves.slice(before.moves.length),
    });
    if (!focused.checkVisibility() || focused.disabled) board.focus();
  }
}
