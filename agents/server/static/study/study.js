// Steps through a game and its variations, with the agent's view of each position.

import { board } from "../board/board.js";
import { send } from "../shared/api.js";
import { element, mount } from "../shared/dom.js";
import { copyForSite, saveRecord } from "../shared/export.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position } from "../shared/rules.js";
import { rememberToggle } from "../shared/store.js";
import {
  counted,
  forX,
  MARKS,
  outcome,
  pairing,
  signed,
  situation,
  written,
} from "../shared/words.js";
import { fetchOutlook, knownOutlook, numberedLine } from "./analysis.js";
import { askForRecord } from "./importer.js";
import { ReviewPanel } from "./review.js";
import { session, study } from "./session.js";

const LEVEL = 0.15; // A smaller value is no lead.
const KEYS = { ",": "back", ".": "forward", Home: "first", End: "last" };
const ARROWS = { ArrowLeft: "back", ArrowRight: "forward" }; // Unless the board has the focus.
const WELCOME = "Place stones to try a line, or import a game.";

export function showStudy(signal) {
  new Study().open(signal);
}

class Study {
  #refs = mount("study");
  #review = new ReviewPanel(this.#refs, session.game, (stone) =>
    this.#move(() => session.visit(stone)),
  );
  #asking = new AbortController();

  open(signal) {
    this.#wireSteps(this.#refs);
    this.#wireRecords(this.#refs);
    for (const name of ["threats", "heat", "win"]) {
      rememberToggle(this.#refs[name], name, () => this.#render());
    }
    addEventListener("keydown", (event) => this.#press(event), { signal });
    signal.addEventListener("abort", () => this.#asking.abort());
    this.#refresh();
    board.fit(session.line);
    this.#review.start(signal, () => this.#render());
  }

  #wireSteps(refs) {
    const goTo = (stone) => this.#move(() => session.goTo(stone));
    refs.first.onclick = () => goTo(0);
    refs.back.onclick = () => goTo(session.stone - 1);
    refs.forward.onclick = () => goTo(session.stone + 1);
    refs.last.onclick = () => goTo(Infinity);
    refs.slider.oninput = () => goTo(refs.slider.valueAsNumber);
    refs.resume.onclick = () => this.#move(() => session.visit(session.branch));
  }

  #wireRecords(refs) {
    refs.adopt.onclick = () => {
      const kept = session.games.filter(({ moves, setup }) => moves.length > 0 || setup);
      const { winner } = new Position(session.game, session.line);
      study([...kept, { ...session.record, winner }], kept.length);
    };
    refs.import.onclick = askForRecord;
    const fetchAs = (format) => send(`/api/study/export?format=${format}`, session.record);
    refs.export.onclick = () => saveRecord("game", "htttx", fetchAs);
    refs.save.onclick = () => saveRecord("game", "jsonl", fetchAs);
    refs.site.onclick = () => copyForSite("game", fetchAs);
    refs.picker.hidden = session.games.length === 1;
    refs.games.append(...session.games.map(gameOption));
    refs.games.onchange = () => {
      session.choose(refs.games.selectedIndex);
      go("/#study");
      document.querySelector("[data-ref=games]").focus();
    };
  }

  #press(event) {
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTaken || event.target.closest("dialog, select")) return;
    const button = this.#refs[KEYS[event.key] ?? ARROWS[event.key]];
    if (!button) return;
    event.preventDefault();
    button.click();
  }

  #move(change) {
    change();
    this.#refresh();
  }

  /** Draws what is known of the position at once, and again when the server has judged it. */
  #refresh() {
    const { game, moves } = session;
    this.#asking.abort();
    this.#asking = new AbortController();
    this.#render();
    if (knownOutlook(game, moves) || new Position(game, moves).isOver) return;
    const ask = () => fetchOutlook(game, moves, this.#asking.signal).then(() => this.#render());
    attempt(ask, (cause) => (this.#refs.value.textContent = cause));
  }

  #render() {
    const { game, moves, stone, branch } = session;
    const position = new Position(game, moves);
    const outlook = knownOutlook(game, moves);
    const turn = stone <= branch ? this.#review.turnEndingAt(stone) : null;
    const showsWin = this.#refs.win.checked && outlook?.win_turns;
    board.show({
      position,
      status: `${stone > branch ? "Variation: " : ""}${situation(position)}`,
      player: position.isOver ? position.winner : position.mover,
      onPick: position.isOver ? null : (cell) => this.#move(() => session.place(cell)),
      threats: this.#refs.threats.checked,
      heat: this.#refs.heat.checked && !showsWin ? outlook?.policy : [],
      line: showsWin ? numberedLine(game, moves, outlook.win_line) : [],
      better: turn?.better?.filter((cell) => position.owner(cell) === undefined),
    });
    this.#renderPanel(this.#refs, position, outlook, turn);
    this.#review.show(Math.min(stone, branch));
  }

  #renderPanel(refs, position, outlook, turn) {
    Object.assign(refs.slider, { max: session.line.length, value: session.stone });
    refs.value.textContent = verdict(position, outlook);
    refs.advice.textContent = outlook
      ? `Best for ${MARKS[position.mover]}: ${written(outlook.best)}`
      : "";
    const isBlank = session.line.length === 0 && !session.game.setup;
    refs.remark.textContent = isBlank ? WELCOME : this.#review.remarkOn(turn);
    refs.import.classList.toggle("primary", isBlank);
    refs.variation.hidden = !session.isVariation;
  }
}

function verdict(position, outlook) {
  if (position.isOver) return situation(position);
  if (!outlook) return "Thinking";
  if (outlook.win_turns)
    return `${MARKS[position.mover]} wins in ${counted(outlook.win_turns, "turn")}`;
  const value = forX(outlook.value, position.mover);
  const words = Math.abs(value) < LEVEL ? "Level" : `${MARKS[value > 0 ? 0 : 1]} leads`;
  return `${words}, ${signed(value)}`;
}

function gameOption(game, index) {
  const text = `${index + 1}. ${pairing(game)}: ${outcome(game)}`;
  return element("option", { selected: index === session.number }, text);
}
