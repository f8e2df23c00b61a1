// The review of the main line: its graph, its summary for each side, and the turns to practise.

import { element, showText, stoneIcon, update } from "../shared/dom.js";
import { Position } from "../shared/rules.js";
import { counted, MARKS, sentence } from "../shared/words.js";
import { knownReview, startReview } from "./analysis.js";
import { stoneAt, valueGraph } from "./graph.js";
import { posePuzzle } from "./puzzle.js";

const endOf = (turn) => turn.stone + turn.cells.length;

export class ReviewPanel {
  judged = new Map(); // The reviewed turns, by the node at which each ends.
  #review;
  #refs;
  #session;
  #signal;
  #onVisit;
  #onProgress;

  /** `onVisit` takes a node that the user picks. */
  constructor(refs, session, signal, { onVisit, onProgress }) {
    [this.#refs, this.#session, this.#signal] = [refs, session, signal];
    [this.#onVisit, this.#onProgress] = [onVisit, onProgress];
    // A scroll that starts on the graph gives no click.
    refs.graph.onclick = (event) => onVisit(this.#nodes[stoneAt(event, this.#nodes.length - 1)]);
    refs.startReview.onclick = () => this.start();
  }

  /** The `summary` and the `winner`, once the review is done. */
  get result() {
    return { summary: this.#review?.summary, winner: this.#review?.game.winner };
  }

  /** The node at which the losing turn ends, if there is one. */
  get losingNode() {
    const number = this.#review?.losingTurn;
    return number ? this.#nodes[endOf(this.#review.turns[number - 1])] : null;
  }

  get #nodes() {
    return this.#session.tree.end.path;
  }

  /** Has the server go through the main line, unless it has done so or is doing so. */
  start() {
    const { record } = this.#session.tree;
    const known = knownReview(record);
    if (record.moves.length > 0 && (!known || known.fault)) startReview(record);
    this.follow();
    this.#onProgress();
  }

  /** Takes up the review of what is now the main line. */
  follow() {
    this.#review?.removeEventListener("progress", this.#progress);
    this.#review = knownReview(this.#session.tree.record);
    this.#review?.addEventListener("progress", this.#progress, { signal: this.#signal });
    this.#absorb();
  }

  /** Marks on the graph where `node` leaves the main line. */
  show(node) {
    const { tree } = this.#session;
    const drawn = this.#review && valueGraph(this.#review, tree.branchOf(node).stone);
    this.#refs.graph.replaceChildren(drawn ?? "");
    this.#refs.graph.hidden = !drawn;
  }

  #progress = () => {
    this.#absorb();
    this.#onProgress();
  };

  #absorb() {
    const [refs, nodes] = [this.#refs, this.#nodes];
    const { turns = [], losingTurn, summary, fault } = this.#review ?? {};
    for (const turn of turns) {
      this.judged.set(nodes[endOf(turn)], { ...turn, isLosing: turn.number === losingTurn });
    }
    refs.review.hidden = nodes.length === 1;
    refs.startReview.hidden = Boolean(this.#review) && !fault;
    refs.startReview.textContent = fault ? "Review again" : "Review this line";
    showText(refs.progress, fault ?? summary?.text ?? this.#progressText());
    refs.summary.hidden = !summary;
    if (summary) update(refs.summary, summaryParts(summary));
    update(refs.findings, this.#findings(turns, losingTurn));
  }

  #progressText() {
    if (!this.#review) return "";
    const { game, turns } = this.#review;
    const total = new Position(game, game.moves).turns.length;
    return `Analysed ${turns.length} of ${counted(total, "turn")}`;
  }

  #findings(turns, losingTurn) {
    const chip = (text, onclick) => element("button", { onclick }, text);
    const puzzles = turns
      .filter(({ puzzle }) => puzzle === "win")
      .map(({ number, player, win_turns: length }) => {
        const pose = () =>
          posePuzzle(this.#session, this.#nodes.at(-1), this.#review.turns[number - 1]);
        return chip(`◆ Turn ${number}: ${MARKS[player]} wins in ${length}`, pose);
      });
    if (!losingTurn) return puzzles;
    return [chip(`■ Losing turn: ${losingTurn}`, () => this.#onVisit(this.losingNode)), ...puzzles];
  }
}

/** How often each side earned each word, and a sentence on each side. */
function summaryParts({ sides }) {
  const words = Object.keys(sides[0].words);
  const row = (head, tag, cells) =>
    element("tr", {}, head, ...cells.map((text) => element(tag, {}, text)));
  const counts = sides.map((side, player) =>
    row(
      element("th", { scope: "row" }, stoneIcon(player)),
      "td",
      words.map((word) => side.words[word]),
    ),
  );
  const head = row(element("td"), "th", words.map(sentence));
  const table = element("table", { ariaLabel: "Turns of each kind" }, head, ...counts);
  return [table, ...sides.map(({ text }) => element("p", {}, text))];
}
