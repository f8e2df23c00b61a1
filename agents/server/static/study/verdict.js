// What the coach says of a position: of the turn that led to it, and of how it stands.

import { element, showText, span, update } from "../shared/dom.js";
import { counted, forX, MARKS, signed, situation, written } from "../shared/words.js";

const LEVEL = 0.15; // A smaller value is no lead.
const WELCOME = "Place stones to try a line, or import a game.";

/** The turns that held where `turn` lost, or else those that hold now. A whole one has `length`. */
export function defencesOf({ turn, outlook, position }) {
  if (turn?.defences.length) {
    const { defences: turns, stone, cells } = turn;
    const title = `${counted(turns.length, "defence")} that held`;
    return { turns, title, stone, length: cells.length };
  }
  const turns = outlook?.threatened ? outlook.defences : [];
  return { turns, title: outlook?.text, length: position.stonesLeft };
}

/**
 * Fills the card. Of the `facts`, `turn` is the reviewed turn that has just ended, `summary`
 * and `winner` are given at the end of a reviewed game, and `fault` says why there is no `outlook`.
 */
export function showVerdict(refs, facts, onDefend) {
  const { position, outlook, fault } = facts;
  showText(refs.value, fault ?? standing(position, outlook));
  showText(refs.advice, outlook && `Best for ${MARKS[position.mover]}: ${written(outlook.best)}`);
  update(refs.remark, remarks(facts));
  refs.askAgain.hidden = !fault;

  const { turns, title, stone, length } = defencesOf(facts);
  refs.defences.hidden = turns.length === 0;
  refs.defenceCount.textContent = title;
  const chip = (cells) =>
    element("button", {}, `${written(cells)}${cells.length < length ? " and any stone" : ""}`);
  update(refs.defenceList, turns.map(chip));
  turns.forEach((cells, index) => {
    refs.defenceList.children[index].onclick = () => onDefend(cells, stone);
  });
}

function standing(position, outlook) {
  if (position.isOver) return situation(position);
  if (!outlook) return "Thinking";
  const mover = MARKS[position.mover];
  if (outlook.win_turns) return `${mover} wins in ${counted(outlook.win_turns, "turn")}`;
  if (outlook.lost_in) return `${mover} is lost in ${counted(outlook.lost_in, "turn")}`;
  const value = forX(outlook.value, position.mover);
  const words = Math.abs(value) < LEVEL ? "Level" : `${MARKS[value > 0 ? 0 : 1]} leads`;
  return `${words}, ${signed(value)}`;
}

function remarks({ turn, summary, winner, isBlank }) {
  if (isBlank) return [span("text", WELCOME)];
  if (summary && !turn?.better) {
    const others = summary.sides.filter((_, player) => player !== winner);
    return [span("text", [summary, ...others].map(({ text }) => text).join(" "))];
  }
  if (!turn) return [];
  const word = span("word", `Turn ${turn.number}: ${turn.word ?? "given"}. `);
  word.dataset.word = turn.word;
  return [word, span("text", turn.remark)];
}
