// Follows training runs and arena matches as they go. The address names the entry and its page.

import { get, pause, persist, Refusal } from "../shared/api.js";
import { listItem, mount, showText, span, update } from "../shared/dom.js";
import { forThisTab } from "../shared/store.js";
import { GameList } from "./games.js";
import { charts, figures } from "./metrics.js";
import { refill } from "./refill.js";

const POLL_MS = 2000;
const PLACE = "runs-place";
const LIVE = "Live";

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function showRuns(signal, id, page) {
  return new Runs(signal, id, Number(page) || 1).follow();
}

class Runs {
  #refs = mount("runs");
  #games;
  #signal;
  #id;

  constructor(signal, id, page) {
    [this.#signal, this.#id] = [signal, id];
    this.#games = new GameList(this.#refs, signal, page, () => this.#keepPlace());
    if (id) this.#refs.name.focus();
  }

  async follow() {
    for (;;) {
      await persist(() => this.#refresh(), this.#signal).catch((error) => {
        if (!(error instanceof Refusal)) throw error;
        this.#showFault(error.message);
      });
      do await pause(POLL_MS, this.#signal);
      while (document.hidden);
    }
  }

  async #refresh() {
    const { enabled, entries } = await get("/api/runs", this.#signal);
    if (!this.#id) this.#choose(entries);
    refill(
      this.#refs.entries,
      liveFirst(entries).map((entry) => entryRow(entry, entry.id === this.#id)),
    );
    const entry = entries.find(({ id }) => id === this.#id);
    if (!entry) return this.#showNothing(enabled);
    this.#showHeading(entry.name, `Last change: ${moment.format(new Date(entry.updated))}`);
    const details = await get(`/api/runs/${entry.id}`, this.#signal);
    this.#showDetails(stateOf(entry, details), details.metrics_fault, details);
    await this.#games.show(entry, details);
  }

  /** Where this tab was last, or else the first in the list. */
  #choose(entries) {
    const place = forThisTab.read(PLACE, {});
    const isThere = entries.some(({ id }) => id === place.id);
    this.#id = isThere ? place.id : liveFirst(entries)[0]?.id;
    if (isThere) this.#games.page = place.page;
    if (this.#id) this.#keepPlace();
  }

  #keepPlace() {
    const [id, page] = [this.#id, this.#games.page];
    history.replaceState(history.state, "", `/#runs/${id}${page > 1 ? `/${page}` : ""}`);
    forThisTab.write(PLACE, { id, page });
  }

  #showHeading(name, updated = "") {
    showText(this.#refs.name, name);
    showText(this.#refs.updated, updated);
  }

  #showDetails(state, fault, { latest = {}, curves, report } = {}) {
    const refs = this.#refs;
    showText(refs.state, state);
    refs.state.className = state === LIVE ? "live" : "";
    showText(refs.fault, fault);
    update(refs.figures, figures(latest));
    update(refs.charts, charts(latest, curves));
    showText(refs.report, report);
  }

  #showFault(cause) {
    this.#showDetails("", cause);
    this.#refs.replays.hidden = true;
  }

  #showNothing(isEnabled) {
    const nothing = this.#id ? "That run or match is not here" : "No run or match yet";
    this.#showHeading(isEnabled ? nothing : "Start the server with --runs DIR");
    this.#showFault("");
  }
}

function stateOf({ kind, live }, { unfinished }) {
  if (kind === "run") return live ? LIVE : "Not running";
  return unfinished ? "Unfinished: still being played, or interrupted" : "Finished";
}

/** Live runs go by name, or they would change places with every iteration. */
function liveFirst(entries) {
  const live = entries.filter(({ live }) => live).sort((a, b) => a.name.localeCompare(b.name));
  return [...live, ...entries.filter(({ live }) => !live)];
}

function entryRow({ id, name, kind, live }, isCurrent) {
  const properties = { href: `/#runs/${id}`, ariaCurrent: isCurrent ? "page" : null };
  return listItem("a", properties, name, live ? span("aside live", "live") : span("aside", kind));
}
