// The shipped puzzles, one after another. They grow longer as the player solves them, and shorter
// after misses. A missed one comes back later.

import { board } from "../board/board.js";
import { get, persist } from "../shared/api.js";
import { element, mount } from "../shared/dom.js";
import { go } from "../shared/route.js";
import { Position } from "../shared/rules.js";
import { forGood } from "../shared/store.js";
import { counted, MARKS } from "../shared/words.js";
import { Puzzle } from "./puzzle.js";

const SOLVED_TO_RISE = 3; // In a row, and each at the first try.
const MISSED_TO_FALL = 2;
const REPEAT_AFTER = 5; // New puzzles.

/** What the browser remembers. Each change starts from the stored state, which tabs share. */
class Progress {
  version = 1;
  turns = null; // The length that is being trained.
  streak = 0; // At that length: puzzles solved in a row, or if negative missed.
  solved = 0;
  tried = 0;
  dealt = {}; // By length, the number of the latest puzzle.
  missed = []; // { turns, number, due }: it is dealt again once so many have been tried.
  current = null; // { turns, number, isRepeat, isScored }
  #sets;

  constructor(sets) {
    Object.assign(this, { turns: sets[0].turns }, forGood.read("trainer"));
    this.#sets = sets;
  }

  /** The puzzle in hand, or else the next. */
  deal() {
    if (!this.current) {
      const isRepeat = this.missed[0]?.due <= this.tried;
      const { turns, number } = isRepeat ? this.missed.shift() : this.#fresh();
      this.#save({ current: { turns, number, isRepeat, isScored: false } });
    }
    return this.current;
  }

  /** Only the first result of a puzzle counts, and only a new one changes the score and length. */
  score({ turns, number }, isSolved) {
    const { current } = this;
    if (current?.turns !== turns || current.number !== number || current.isScored) return;
    current.isScored = true;
    if (!current.isRepeat) this.#count(isSolved);
    if (!isSolved) this.#repeatLater(current);
    this.#save();
  }

  /** Puts the puzzle in hand aside, and goes on at this length. */
  moveOn(turns = this.turns) {
    if (this.current?.isRepeat && !this.current.isScored) this.#repeatLater(this.current);
    this.#save({ current: null, turns, streak: turns === this.turns ? this.streak : 0 });
  }

  get words() {
    const record = `Solved at the first try: ${this.solved} of ${this.tried}.`;
    if (!this.#has(this.turns + 1)) return `${record} These are the longest.`;
    const left = SOLVED_TO_RISE - Math.max(this.streak, 0);
    return `${record} Solve ${left} more in a row to reach wins in ${this.turns + 1}.`;
  }

  #repeatLater({ turns, number }) {
    this.missed.push({ turns, number, due: this.tried + REPEAT_AFTER });
  }

  #count(isSolved) {
    this.tried += 1;
    if (isSolved) this.solved += 1;
    this.streak = isSolved ? Math.max(this.streak, 0) + 1 : Math.min(this.streak, 0) - 1;
    const step = this.streak >= SOLVED_TO_RISE ? 1 : this.streak <= -MISSED_TO_FALL ? -1 : 0;
    if (step && this.#has(this.turns + step)) [this.turns, this.streak] = [this.turns + step, 0];
  }

  #fresh() {
    const { turns, count } = this.#has(this.turns);
    this.dealt[turns] = ((this.dealt[turns] ?? 0) % count) + 1;
    return { turns, number: this.dealt[turns] };
  }

  #has(length) {
    return this.#sets.find(({ turns }) => turns === length);
  }

  #save(fields) {
    forGood.write("trainer", { ...Object.assign(this, fields) });
  }
}

export async function showTrainer(signal) {
  const refs = mount("puzzle");
  refs.title.textContent = "Puzzles";
  board.show({ position: new Position({}, []) });
  const ask = (path) => persist(() => get(`/api/study/puzzles${path}`, signal), signal);
  const sets = await ask("");
  const progress = () => new Progress(sets);
  const dealt = progress().deal();
  const { game, player, win_line: solution } = await ask(`/${dealt.turns}/${dealt.number}`);

  const render = () => {
    const { words, turns, current } = progress();
    [refs.record.textContent, refs.length.value] = [words, turns];
    refs.next.textContent = current?.isScored ? "Next puzzle" : "Skip";
  };
  const score = (isSolved) => {
    progress().score(dealt, isSolved);
    refs.next.classList.toggle("primary", isSolved);
    render();
  };
  const moveOn = (turns) => {
    progress().moveOn(turns);
    go("/#trainer");
  };
  refs.title.textContent = `${MARKS[player]} wins in ${counted(dealt.turns, "turn")}`;
  refs.origin.textContent = `Puzzle ${dealt.number}${dealt.isRepeat ? ", which you missed" : ""}.`;
  refs.length.append(
    ...sets.map(({ turns }) => element("option", { value: turns }, `${turns} turns`)),
  );
  refs.next.onclick = () => moveOn();
  refs.length.onchange = () => moveOn(Number(refs.length.value));
  refs.next.hidden = refs.training.hidden = false;
  render();
  const hooks = { onSolved: () => score(true), onMissed: () => score(false) };
  new Puzzle(refs, { game, goal: "win", solution }, signal, hooks).open();
}
