// The list of a tree's turns. Each variation is set in, under the turn that it replaces.

import { element, span } from "../shared/dom.js";
import { Position } from "../shared/rules.js";
import { turnParts } from "../shared/turn-row.js";
import { forX, signed } from "../shared/words.js";

const DEEPEST_INDENT = 4;

export class TurnList {
  #rows = []; // { button, nodes }: of a turn's nodes, those that no earlier row has.
  #current;
  #hadFocus = false; // Before the rows were replaced.
  #list;
  #onVisit;

  constructor(list, onVisit) {
    [this.#list, this.#onVisit] = [list, onVisit];
  }

  /** Lists `tree` anew. */
  fill(tree) {
    this.#hadFocus = this.#list.contains(document.activeElement);
    this.#rows = [];
    this.#addLine(tree, tree.end.path.slice(1), 0);
    for (const next of tree.end.children) this.#addLine(tree, next.line, 1);
    this.#list.replaceChildren(...this.#rows.map(({ button }) => button.parentNode));
  }

  /** `judged` has the reviewed turns, by the node at which each ends. */
  annotate(judged) {
    for (const { button, nodes } of this.#rows) {
      const turn = judged.get(nodes.at(-1));
      if (!turn) continue;
      const [word, value] = button.querySelectorAll(".word, .aside");
      word.dataset.word = turn.word;
      word.textContent = `${turn.isLosing ? "■ " : ""}${turn.word ?? "given"}`;
      value.textContent = signed(forX(turn.value_after, turn.player));
    }
  }

  /** Marks the row of `node`. It is the list's one stop for the Tab key. */
  show(node) {
    const row = this.#rowOf(node);
    for (const each of this.#rows) {
      each.button.ariaCurrent = each === row ? "step" : null;
      each.button.tabIndex = each === (row ?? this.#rows[0]) ? 0 : -1;
    }
    if (row && row !== this.#current) {
      scrollWithin(this.#list, row.button);
      const hasFocus = this.#hadFocus || this.#list.contains(document.activeElement);
      if (hasFocus) row.button.focus({ preventScroll: true });
    }
    [this.#current, this.#hadFocus] = [row, false];
  }

  /** Visits the row so many below the current one. */
  step(rows) {
    this.#rows[this.#rows.indexOf(this.#current) + rows]?.button.click();
  }

  /** The first stone that only the row of `node` has: two turns may share their first. */
  firstOf(node) {
    const { nodes } = this.#rowOf(node);
    return nodes.findLast(({ siblings }) => siblings.length > 0) ?? nodes[0];
  }

  #rowOf(node) {
    return this.#rows.find(({ nodes }) => nodes.includes(node));
  }

  #addLine(tree, line, depth) {
    if (line.length === 0) return;
    const [first] = line;
    for (const turn of new Position(tree.played, line.at(-1).moves).turns) {
      const index = turn.stone + 1 - first.stone;
      const nodes = line.slice(Math.max(index, 0), Math.max(index + turn.cells.length, 0));
      if (nodes.length === 0) continue;
      this.#addRow(turn, nodes, depth, depth > 0 && nodes[0] === first);
      const own = nodes.filter((node) => depth === 0 || node !== first);
      for (const other of own.flatMap((node) => node.siblings)) {
        this.#addLine(tree, other.line, depth + 1);
      }
    }
  }

  #addRow(turn, nodes, depth, isBranch) {
    const onclick = () => {
      this.#onVisit(nodes.at(-1));
      button.scrollIntoView({ block: "nearest" }); // On a phone, a long verdict pushes it down.
    };
    const parts = [...turnParts(turn), span("word", ""), span("aside", "")];
    const button = element("button", { onclick }, ...parts);
    const item = element("li", { ariaLevel: String(depth + 1) }, button);
    item.classList.toggle("variation", depth > 0);
    item.classList.toggle("branch", isBranch);
    item.style.setProperty("--depth", Math.min(depth, DEEPEST_INDENT));
    this.#rows.push({ button, nodes });
  }
}

/** Unlike scrollIntoView, this leaves the panel around the list where it is. */
function scrollWithin(list, row) {
  const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop);
}
