// A run's sample games or a match's games, a page at a time. Each opens in the study.

import { get, persist } from "../shared/api.js";
import { listItem, showText, span } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { counted, MARKS, sentence } from "../shared/words.js";
import { study } from "../study/session.js";
import { refill } from "./refill.js";

const GAMES_PER_PAGE = 50;
const NO_GAMES = "No game has ended yet.";
const ENDINGS = {
  "six-in-a-row": "with a six",
  proof: "by proof",
  timeout: "on time",
  error: "by forfeit (an error)",
  "illegal-move": "by forfeit (an illegal move)",
  "changed-game": "by forfeit (a changed game)",
};
// Why a sample game has no six.
const NOTES = {
  proof: "By proof: the search proved a forced win, so the game was not played out to its six.",
  "stone-limit": "At the stone limit: the trainer cut the game off undecided.",
};

export class GameList {
  page; // From 1.
  #opened = history.state?.opened; // The game that the user has come back from.
  #games = [];
  #total = 0;
  #entry;
  #fault;
  #refs;
  #signal;
  #onPage;

  constructor(refs, signal, page, onPage) {
    [this.#refs, this.#signal, this.page, this.#onPage] = [refs, signal, page, onPage];
    refs.earlier.onclick = () => this.#turnPage(-1);
    refs.later.onclick = () => this.#turnPage(1);
  }

  async show(entry, { total_games: total, games_fault: fault }) {
    const isFirst = !this.#entry;
    [this.#entry, this.#total, this.#fault] = [entry, total, fault];
    if (isFirst || this.page > this.#lastPage) this.#setPage(this.page);
    await this.#load();
    if (isFirst) this.#focus(this.#games.findIndex(({ number }) => number === this.#opened));
  }

  get #lastPage() {
    return Math.max(Math.ceil(this.#total / GAMES_PER_PAGE), 1);
  }

  #setPage(page) {
    this.page = Math.min(Math.max(page, 1), this.#lastPage);
    this.#onPage();
  }

  #turnPage(step) {
    this.#setPage(this.page + step);
    attempt(async () => {
      await persist(() => this.#load(), this.#signal);
      this.#focus(0);
    });
  }

  async #load() {
    const page = this.page;
    const path = `/api/runs/${this.#entry.id}/games?start=${(page - 1) * GAMES_PER_PAGE}`;
    let fault = this.#fault;
    const games = await get(path, this.#signal).catch((error) => {
      if (error.mayPass || !error.status) throw error;
      fault = sentence(error.message);
      return [];
    });
    if (page === this.page) this.#render(games, fault);
  }

  #render(games, fault) {
    const [refs, isRun] = [this.#refs, this.#entry.kind === "run"];
    this.#games = games;
    refs.replays.hidden = false;
    showText(refs.caption, caption(isRun, games, this.#total));
    showText(refs.gamesFault, fault);
    showText(refs.note, games.length || fault ? noteOn(isRun ? games : []) : NO_GAMES);
    refill(
      refs.games,
      games.map((game, index) => gameRow(game, () => this.#open(this.#games[index]))),
    );
    refs.pages.hidden = this.#lastPage === 1;
    refs.earlier.disabled = this.page === 1;
    refs.later.disabled = this.page === this.#lastPage;
  }

  #open({ number, metadata, ...game }) {
    history.replaceState({ opened: number }, "");
    const origin = { game: `${number}`, event: this.#entry.name };
    attempt(() => study([{ ...game, metadata: { ...metadata, ...origin } }]));
  }

  #focus(index) {
    this.#refs.games.children[index]?.firstChild.focus();
  }
}

function caption(isRun, games, total) {
  const title = isRun ? "Sample games" : "Games";
  if (games.length === 0 || games.length === total) return title;
  return `${title} ${games[0].number} to ${games.at(-1).number} of ${total}`;
}

function noteOn(games) {
  const occurs = (reason) => games.some(({ metadata }) => metadata.reason === reason);
  const notes = Object.entries(NOTES).filter(([reason]) => occurs(reason));
  return notes.map(([, note]) => note).join(" ");
}

function gameRow(game, onclick) {
  const { iteration } = game.metadata;
  const stones = game.moves.length + (game.setup?.stones.length ?? 0);
  const facts = [result(game), counted(stones, "stone"), iteration && `iteration ${iteration}`];
  const title = span("players", `${game.number}. ${players(game.metadata)}`);
  return listItem("button", { onclick }, title, span("aside", facts.filter(Boolean).join(", ")));
}

function players({ opponent, playercross, playercircle }) {
  if (opponent === "self") return "Self-play: the model on both sides";
  if (playercross && playercircle) return `${playercross} (X) vs ${playercircle} (O)`;
  return opponent ? `Against the ${opponent}, sides not recorded` : "X vs O";
}

function result({ winner, metadata: { reason } }) {
  if (winner !== null) return `${MARKS[winner]} won ${ENDINGS[reason] ?? ""}`.trim();
  return reason === "stone-limit" ? "No winner at the stone limit" : "No winner";
}
