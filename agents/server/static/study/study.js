// Steps through a game and its variations, with the agent's view of each position.

import { board } from "../board/board.js";
import { playOn } from "../play/lobby.js";
import { element, mount } from "../shared/dom.js";
import { attempt, notify } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position, sameCell } from "../shared/rules.js";
import { rememberToggle } from "../shared/store.js";
import { situation, written } from "../shared/words.js";
import { cutTo, fetchOutlook, knownOutlook, numberedLine } from "./analysis.js";
import { askForRecord } from "./importer.js";
import { offerStudies, titleOf } from "./library.js";
import { toggled } from "./marks.js";
import { posePuzzle } from "./puzzle.js";
import { ReviewPanel } from "./review.js";
import { addressOf, adoptTabStudy, changes, listStudies, recordOf, Session } from "./session.js";
import { offerSharing } from "./sharing.js";
import { TurnList } from "./turns.js";
import { defencesOf, showVerdict } from "./verdict.js";

const TOGGLES = ["threats", "heat", "win", "better"];
const BUTTON_KEYS = {
  ",": "back",
  ".": "forward",
  ArrowLeft: "back", // The board takes the arrows while it has the focus.
  ArrowRight: "forward",
  Home: "first",
  End: "last",
  t: "tryBetter",
  m: "marking",
  Delete: "remove",
};
const ROW_KEYS = { PageUp: -1, PageDown: 1, ArrowUp: -1, ArrowDown: 1 };
const FEW_DEFENCES = 6; // More would crowd the board, so they wait until their list is opened.
const ELSEWHERE = "That study is not in this browser. To pass one on, use its Share button";

/** Shows the study with this id, an empty one for "new", and without an id the latest. */
export async function showStudy(signal, id) {
  await adoptTabStudy();
  const named = id === "new" ? new Session() : id && (await Session.open(id));
  if (id && !named) notify(ELSEWHERE);
  const [latest] = named ? [] : await listStudies();
  if (!signal.aborted) new Study(named || new Session(latest, latest?.place), signal).open();
}

class Study {
  #refs = mount("study");
  #turns = new TurnList(this.#refs.turns, (node) => this.#visit(node));
  #asking = new AbortController();
  #fault = null; // Why the position has no outlook.
  #session;
  #signal;
  #review;

  constructor(session, signal) {
    [this.#session, this.#signal] = [session, signal];
    this.#review = new ReviewPanel(this.#refs, session, signal, {
      onVisit: (node) => this.#visit(node),
      onProgress: () => this.#render(),
    });
  }

  open() {
    const [refs, session, signal] = [this.#refs, this.#session, this.#signal];
    this.#wireSteps(refs, session);
    this.#wireEdits(refs, session);
    this.#wireRecords(refs, session);
    for (const name of TOGGLES) rememberToggle(refs[name], name, () => this.#render());
    refs.defences.ontoggle = () => this.#render();
    addEventListener("keydown", (event) => this.#press(event), { signal });
    const reopen = ({ data: id }) => id === session.id && go(addressOf(id));
    changes.addEventListener("message", reopen, { signal });
    signal.addEventListener("abort", () => this.#asking.abort());
    session.goTo(session.node.stone); // It is now the latest study.
    this.#refreshTree();
    this.#review.start();
    board.fit(session.line.at(-1).moves);
    board.focus();
  }

  #wireSteps(refs, session) {
    const goTo = (stone) => {
      session.goTo(stone);
      this.#refresh();
    };
    refs.first.onclick = () => this.#visit(session.tree.root);
    refs.back.onclick = () => goTo(session.node.stone - 1);
    refs.forward.onclick = () => goTo(session.node.stone + 1);
    refs.last.onclick = () => goTo(Infinity);
    refs.slider.oninput = () => goTo(refs.slider.valueAsNumber);
    refs.resume.onclick = () => this.#visit(session.tree.branchOf(session.node));
    refs.toLoss.onclick = () => this.#visit(this.#review.losingNode);
    refs.askAgain.onclick = () => this.#refresh();
  }

  #wireEdits(refs, session) {
    refs.tryBetter.onclick = () => this.#play(this.#turn.better, this.#turn.stone);
    refs.practise.onclick = () => posePuzzle(session, session.node, this.#turn);
    const changeMainLine = (change) => {
      this.#edit(change);
      this.#review.start();
    };
    refs.promote.onclick = () => changeMainLine(() => session.promote());
    refs.restore.onclick = () => changeMainLine(() => session.restoreGame());
    refs.remove.onclick = () => this.#edit(() => session.remove(this.#turns.firstOf(session.node)));
    refs.undo.onclick = () => this.#edit(() => session.undo());
    refs.marking.onclick = () => {
      refs.markTools.hidden = !refs.markTools.hidden;
      this.#render();
    };
    refs.clearMarks.onclick = () => this.#edit(() => session.mark([]));
  }

  #wireRecords(refs, session) {
    refs.playOn.onclick = () => attempt(() => playOn(cutTo(session.game, session.node.moves)));
    refs.import.onclick = askForRecord;
    offerStudies(refs, session);
    offerSharing(refs, session, () => this.#refreshTree());
    refs.picker.hidden = session.games.length === 1;
    const titles = session.games.map((game, index) => `${index + 1}. ${titleOf(recordOf(game))}`);
    refs.games.append(...titles.map((title) => element("option", {}, title)));
    refs.games.selectedIndex = session.number;
    refs.games.onchange = async () => {
      await new Session(session, { number: refs.games.selectedIndex }).goTo(Infinity);
      go(addressOf(session.id));
    };
  }

  #press(event) {
    const { key, target } = event;
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTaken || target.closest("dialog, select")) return;
    if (key.startsWith("Arrow") && target.matches("[type=radio]")) return;
    if (key in BUTTON_KEYS) {
      const button = this.#refs[BUTTON_KEYS[key]];
      if (!button.hidden) button.click();
    } else if (key in ROW_KEYS && (key.startsWith("Page") || this.#refs.turns.contains(target))) {
      this.#turns.step(ROW_KEYS[key]);
    } else return;
    event.preventDefault();
  }

  /** The reviewed turn that has just ended, if any. */
  get #turn() {
    return this.#review.judged.get(this.#session.node);
  }

  /** A click marks a cell, tries the better turn that is starred there, or places a stone. */
  #pick(cell, { better, picksAny }) {
    const { node, game } = this.#session;
    const [opening] = node.parent || game.setup ? [] : node.children;
    if (picksAny) {
      const kind = this.#refs.markTools.querySelector(":checked").value;
      this.#edit(() => this.#session.mark(toggled(node.notes.marks ?? [], cell, kind)));
    } else if (better.some((star) => sameCell(star, cell))) this.#refs.tryBetter.click();
    else if (opening && !sameCell(opening.cell, cell)) {
      notify(`All first stones are alike, and this study's is at ${written([opening.cell])}`);
      this.#visit(opening);
    } else this.#play([cell]);
  }

  /** Plays `cells` after so many stones of this line. */
  #play(cells, stone = this.#session.node.stone) {
    this.#edit(() => this.#session.play(cells, this.#session.line[stone]));
  }

  #visit(node) {
    this.#session.visit(node);
    this.#refresh();
  }

  #edit(change) {
    change();
    this.#refreshTree();
  }

  #refreshTree() {
    const { tree, id, isStored } = this.#session;
    if (isStored) history.replaceState(null, "", addressOf(id));
    document.title = this.#refs.title.textContent = titleOf(tree.record);
    this.#turns.fill(tree);
    this.#review.follow();
    this.#refresh();
  }

  /** Draws what is known of the position at once, and again when the server has judged it. */
  #refresh() {
    const [{ game }, { moves }] = [this.#session, this.#session.node];
    this.#asking.abort();
    this.#asking = new AbortController();
    this.#fault = null;
    this.#render();
    if (knownOutlook(game, moves) || new Position(game, moves).isOver) return;
    const show = (fault = null) => {
      this.#fault = fault;
      this.#render();
    };
    attempt(() => fetchOutlook(game, moves, this.#asking.signal).then(() => show()), show);
  }

  #render() {
    if (this.#signal.aborted) return;
    const { game, tree, node } = this.#session;
    const focused = document.activeElement;
    const facts = {
      position: new Position(game, node.moves),
      outlook: knownOutlook(game, node.moves),
      fault: this.#fault,
      turn: this.#turn,
      ...(node === tree.end && this.#review.result),
      isBlank: tree.end === tree.root && !game.setup,
    };
    showVerdict(this.#refs, facts, (cells, stone) => this.#play(cells, stone));
    this.#renderControls(this.#refs, facts);
    this.#renderBoard(this.#refs, facts);
    this.#review.show(node);
    this.#turns.annotate(this.#review.judged);
    this.#turns.show(node);
    // A button that has done its work may vanish, and the keyboard needs a place to go on from.
    if (!focused.checkVisibility() || focused.disabled) board.focus();
  }

  #renderBoard(refs, facts) {
    const { position, outlook, turn } = facts;
    const { game, tree, node } = this.#session;
    const isMarking = !refs.markTools.hidden && position.stones.size > 0;
    const showsWin = refs.win.checked && outlook?.win_turns;
    const showsBetter = refs.better.checked;
    const defences = defencesOf(facts).turns;
    const showsDefences = refs.defences.open || defences.length <= FEW_DEFENCES;
    const where = isMarking ? "Marking: " : tree.isMain(node) ? "" : "Variation: ";
    const scene = {
      position,
      status: where + situation(position),
      player: position.isOver ? position.winner : position.mover,
      onPick: isMarking || !position.isOver ? (cell) => this.#pick(cell, scene) : null,
      picksAny: isMarking,
      threats: refs.threats.checked,
      heat: refs.heat.checked && !showsWin ? outlook?.policy : [],
      line: showsWin ? numberedLine(game, node.moves, outlook.win_line) : [],
      better: (showsBetter && turn?.better) || [],
      betterFor: turn?.player,
      defences: showsBetter && showsDefences ? defences.flat() : [],
      marks: node.notes.marks,
    };
    board.show(scene);
  }

  #renderControls(refs, { position, turn, summary, isBlank }) {
    const { tree, node, line, canUndo } = this.#session;
    Object.assign(refs.slider, { max: line.length - 1, value: node.stone });
    refs.tryBetter.hidden = !turn?.better;
    refs.practise.hidden = !turn?.puzzle;
    refs.toLoss.hidden = !summary || [null, node].includes(this.#review.losingNode);
    refs.resume.hidden = refs.promote.hidden = tree.isMain(node);
    refs.restore.hidden = tree.isPlayed || !tree.hasGame;
    refs.undo.hidden = !canUndo;
    refs.remove.disabled = node === tree.root;
    refs.marking.ariaPressed = String(!refs.markTools.hidden);
    refs.marking.disabled = refs.export.disabled = refs.share.disabled = isBlank;
    refs.clearMarks.disabled = !node.notes.marks;
    refs.playOn.disabled = position.isOver;
    refs.import.classList.toggle("primary", isBlank);
  }
}
