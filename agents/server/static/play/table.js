// A game at a table, for its players and for spectators.

import { board } from "../board/board.js";
import { get, persist, request } from "../shared/api.js";
import { element, listItem, mount, showText, span, stoneIcon, update } from "../shared/dom.js";
import { copyForSite, fileName, saveRecord } from "../shared/export.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position } from "../shared/rules.js";
import { forGood, rememberToggle } from "../shared/store.js";
import { turnParts } from "../shared/turn-row.js";
import { MARKS, NAME_KEYS, sentence } from "../shared/words.js";
import { importRecord } from "../study/importer.js";
import { Actions } from "./actions.js";
import { offerLink, reachNote } from "./links.js";
import { LiveTable } from "./live.js";
import { readMyGames } from "./my-games.js";
import { claim, followRematch, myGames, PATIENCE_MS, reserve, SEATS, seatsHeld } from "./seats.js";
import { clockFace, nameOf, roleOf, standing, timeControl } from "./standing.js";

const TICK_MS = 200;
const ID_IN_NAME = 6; // Characters, so that games of the same players get different files.
const SHORT_OF_TIME = 10; // seconds

/** Whatever fails, the address stays: it may be an invitation. */
export async function showTable(signal, id) {
  const refs = mount("opening");
  board.show({ position: new Position({}, []) });
  const ask = () => persist(() => get(`/api/games/${id}`, signal, PATIENCE_MS), signal);
  // A game that is new to this browser may be a rematch, agreed while the user was away.
  await attempt(() => (myGames().includes(id) ? claim(id, signal) : readMyGames(signal)));
  await attempt(
    async () => new Table(await ask(), signal),
    (cause) => showText(refs.progress, `${cause}.`),
  );
}

class Table {
  #refs = mount("table");
  #live;
  #actions;
  #own;
  #listed; // The version whose turns are in the list.
  #rematch; // As last seen, so that only one that is newly agreed is entered unasked.
  #signal;

  constructor(state, signal) {
    [this.#own, this.#rematch, this.#signal] = [seatsHeld(state.id), state.rematch, signal];
    this.#live = new LiveTable(state, signal, () => this.#render());
    this.#actions = new Actions(this.#refs, this.#live, signal);
    this.#wire(this.#refs, state.id);
    const ticking = setInterval(() => state.clock && this.#renderSeats(), TICK_MS);
    signal.addEventListener("abort", () => {
      clearInterval(ticking);
      document.body.toggleAttribute("data-playing", false);
    });
    this.#render();
    board.fit([]);
    board.focus();
  }

  #wire(refs, id) {
    offerLink(refs.inviteLink, refs.copyInvite, `/games/${id}`);
    offerLink(refs.watchLink, refs.copyWatch, `/games/${id}`);
    for (const note of [refs.inviteReach, refs.watchReach]) showText(note, reachNote());
    rememberToggle(refs.threats, "threats", () => this.#render());
    refs.name.value = forGood.read("name", "");
    refs.join.onsubmit = (event) => {
      event.preventDefault();
      this.#join(id, Number(event.submitter.value));
    };
    const fetchAs = (format) => request(`/api/games/${id}/export?format=${format}`);
    refs.study.onclick = () =>
      attempt(async () => importRecord(await (await fetchAs("jsonl")).blob()));
    const name = () => {
      const names = NAME_KEYS.map((key, seat) => [key, this.#live.state.seats[seat].name]);
      return fileName({
        metadata: { game: id.slice(0, ID_IN_NAME), ...Object.fromEntries(names) },
      });
    };
    refs.export.onclick = () => saveRecord(name(), "htttx", fetchAs);
    refs.site.onclick = () => copyForSite(name(), fetchAs);
  }

  async #join(id, seat) {
    forGood.write("name", this.#refs.name.value);
    if (seatsHeld(id).length === 0) reserve(id, [seat]);
    await attempt(() => claim(id, this.#signal));
    this.#own = seatsHeld(id);
    this.#render();
  }

  #render() {
    if (this.#signal.aborted) return;
    const [{ state }, own, focused] = [this.#live, this.#own, document.activeElement];
    followRematch(state);
    if (own.length && state.rematch !== this.#rematch) return go(`/games/${state.rematch}`);
    const position = new Position(state, state.moves);
    document.title = standing(state, own);
    document.body.toggleAttribute("data-playing", own.length > 0 && !state.is_over);
    this.#renderBoard(state, position);
    this.#renderSeats();
    this.#renderSeating(this.#refs, state, own);
    this.#actions.render(own, position);
    showText(this.#refs.fault, this.#live.fault ?? sentence(state.error ?? ""));
    this.#renderTurns(this.#refs, position, state.version);
    if (focused.disabled || !focused.checkVisibility()) board.focus();
  }

  #renderBoard(state, position) {
    const { pending } = this.#live;
    const mayPlace = this.#own.includes(state.current_player) && pending.length < state.stones_left;
    board.show({
      position,
      pending,
      status: standing(state, this.#own),
      player: inFront(state),
      onPick: mayPlace ? (cell) => this.#live.place(cell) : null,
      threats: this.#refs.threats.checked,
    });
  }

  #renderSeats() {
    const cards = SEATS.map((seat) => seatCard(this.#live, seat, this.#own));
    update(this.#refs.seats, cards);
  }

  #renderSeating(refs, state, own) {
    const open = SEATS.filter((seat) => state.seats[seat].open && !own.includes(seat));
    refs.join.hidden = own.length > 0 || open.length === 0;
    update(refs.openSeats, open.map(seatButton));
    refs.invitation.hidden = own.length === 0 || open.length === 0;
    refs.spectators.hidden = open.length > 0; // Until then, the link would give a seat away.
    refs.export.disabled = state.moves.length === 0;
    const waits = state.clock?.running === null && !state.is_over;
    const start = "The clocks start after a turn with both players seated.";
    showText(refs.timeControl, waits ? `${timeControl(state.clock)}. ${start}` : "");
  }

  /** Last, since the list has the height that the rest leaves. */
  #renderTurns({ turns: list, latest }, { turns }, version) {
    if (version === this.#listed) return;
    this.#listed = version;
    const rows = (shown) => shown.map((turn) => listItem("div", {}, ...turnParts(turn)));
    update(list, rows(turns));
    update(latest, rows(turns.slice(-1)));
    list.scrollTop = list.scrollHeight;
  }
}

const inFront = (state) => (state.is_over ? state.winner : state.current_player);

function seatCard(live, seat, own) {
  const { state } = live;
  const name = element("strong", { title: nameOf(state, seat) }, nameOf(state, seat));
  const clock = state.clock ? [timer(live.secondsLeft(seat))] : [];
  const person = element("div", {}, name, span("faint", roleOf(state, seat, own)), ...clock);
  const properties = { className: "card", ariaCurrent: seat === inFront(state) ? "true" : null };
  return element("li", properties, stoneIcon(seat), person);
}

function timer(seconds) {
  const className = seconds < SHORT_OF_TIME ? "clock short" : "clock";
  return element("span", { className, role: "timer" }, clockFace(seconds));
}

function seatButton(seat) {
  return element("button", { className: "primary", value: seat }, `Play as ${MARKS[seat]}`);
}
