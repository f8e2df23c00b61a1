// Follows training runs as they go, and lists their sample games and saved arena matches.

import { get, pause } from "../shared/api.js";
import { element, listItem, mount, showText, span, update } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { outcome, pairing } from "../shared/words.js";
import { study } from "../study/session.js";
import { chart, figure } from "./chart.js";

const POLL_MS = 2000;
const GAMES_PER_PAGE = 50;
const CHARTS = {
  policy_loss: "Policy loss",
  value_loss: "Value loss",
  loss: "Total loss",
  elo: "Rating (Elo)",
  elo_blend: "Blend (the run's own scale)",
  positions_per_second: "Positions a second",
  game_length: "Stones in a game",
};
const FIGURES = {
  iteration: ["Iteration", figure],
  total_seconds: ["Time trained", duration],
  cpu_seconds: ["CPU time", duration],
  total_games: ["Games", figure],
  total_positions: ["Positions", figure],
};

export function showRuns(signal, id) {
  return new Runs(signal, id).follow();
}

class Runs {
  #refs = mount("runs");
  #start = 0; // The first game on the page.
  #games = [];
  #signal;
  #id;

  constructor(signal, id) {
    [this.#signal, this.#id] = [signal, id];
    this.#refs.earlier.onclick = () => this.#turnPage(-1);
    this.#refs.later.onclick = () => this.#turnPage(1);
  }

  async follow() {
    do {
      await this.#refresh();
      do await pause(POLL_MS, this.#signal);
      while (document.hidden);
    } while (!this.#signal.aborted);
  }

  #turnPage(step) {
    this.#start = Math.max(this.#start + step * GAMES_PER_PAGE, 0);
    this.#refresh();
  }

  #refresh() {
    const load = async () => {
      await this.#loadListing();
      if (this.#id) await this.#loadEntry();
      showText(this.#refs.fault, "");
    };
    return attempt(load, (cause) => showText(this.#refs.fault, cause));
  }

  async #loadListing() {
    const { enabled, entries } = await get("/api/runs", this.#signal);
    this.#id ??= entries[0]?.id;
    update(
      this.#refs.entries,
      entries.map((entry) => entryRow(entry, entry.id === this.#id)),
    );
    const nothing = enabled ? "No run or match yet" : "Start the server with --runs DIR";
    this.#refs.name.textContent = this.#id
      ? entries.find(({ id }) => id === this.#id)?.name
      : nothing;
  }

  async #loadEntry() {
    const [refs, path, start] = [this.#refs, `/api/runs/${this.#id}`, this.#start];
    const { latest, curves, report, total_games: total } = await get(path, this.#signal);
    const measured = (metrics) => Object.entries(metrics).filter(([name]) => name in latest);
    update(
      refs.figures,
      measured(FIGURES).map(([name, how]) => figureCard(...how, latest[name])),
    );
    update(
      refs.charts,
      measured(CHARTS).map(([name, title]) => chart(title, curves[name], latest[name])),
    );
    showText(refs.report, report);

    this.#games = await get(`${path}/games?start=${start}`, this.#signal);
    update(
      refs.games,
      this.#games.map((game, index) => this.#gameRow(game, start, index)),
    );
    refs.replays.hidden = total === 0;
    refs.pages.hidden = total <= GAMES_PER_PAGE;
    refs.earlier.disabled = start === 0;
    refs.later.disabled = start + GAMES_PER_PAGE >= total;
  }

  #gameRow(game, start, index) {
    const { opponent } = game.metadata;
    const sample = opponent === "self" ? "Self-play" : `Against the ${opponent}`;
    const title = `${start + index + 1}. ${opponent ? sample : pairing(game)}`;
    const onclick = () => study(this.#games, index);
    return listItem("button", { onclick }, title, span("aside", outcome(game)));
  }
}

function entryRow({ id, name, kind }, isCurrent) {
  const properties = { href: `/#runs/${id}`, ariaCurrent: isCurrent ? "page" : null };
  return listItem("a", properties, name, span("aside", kind));
}

function figureCard(title, format, value) {
  const parts = [element("dt", { className: "faint" }, title), element("dd", {}, format(value))];
  return element("div", { className: "card" }, ...parts);
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
