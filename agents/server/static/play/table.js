// A game at a table, for its players and for spectators.

import { board } from "../board/board.js";
import { get, post, request } from "../shared/api.js";
import { element, listItem, mount, showText, span, stoneIcon, update } from "../shared/dom.js";
import { copyForSite, saveRecord } from "../shared/export.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position, sameCell } from "../shared/rules.js";
import { forGood, rememberToggle } from "../shared/store.js";
import { turnParts } from "../shared/turn-row.js";
import { MARKS } from "../shared/words.js";
import { importRecord } from "../study/importer.js";
import { offerLink } from "./links.js";
import { follow } from "./live.js";
import { claim, openTable, reclaim, tokensOf } from "./seats.js";
import { nameOf, roleOf, standing } from "./standing.js";

const SEATS = [0, 1];
const OFFLINE = "The connection is lost. Trying again.";

export async function showTable(signal, id) {
  try {
    const state = await get(`/api/games/${id}`, signal);
    await reclaim(id, signal);
    new Table(state, signal).open();
  } catch (error) {
    if (!signal.aborted) go("/", { replace: true });
    throw error;
  }
}

class Table {
  #refs = mount("table");
  #isOnline = true;
  #pending = []; // Stones go out one at a time, in the order in which they were placed.
  #sending = Promise.resolve();
  #state;
  #signal;
  #path;

  constructor(state, signal) {
    [this.#state, this.#signal, this.#path] = [state, signal, `/api/games/${state.id}`];
  }

  open() {
    this.#wire(this.#refs, this.#state.id);
    this.#render();
    board.fit([]);
    follow(this.#state.id, this.#signal, {
      onState: (state) => this.#accept(state),
      onConnection: (isOnline) => {
        this.#isOnline = isOnline;
        this.#renderFault();
      },
    });
  }

  get #own() {
    return SEATS.filter((seat) => tokensOf(this.#state.id)[seat]);
  }

  #wire(refs, id) {
    offerLink(refs.inviteLink, refs.copyInvite, `/games/${id}`);
    offerLink(refs.watchLink, refs.copyWatch, `/games/${id}`);
    rememberToggle(refs.threats, "threats", () => this.#render());
    refs.name.value = forGood.read("name", "");
    refs.join.onsubmit = (event) => {
      event.preventDefault();
      attempt(() => this.#join(Number(event.submitter.value)));
    };
    refs.takeBack.onclick = () => attempt(() => this.#act("takeback"));
    refs.resign.onclick = () => confirm("Resign this game?") && attempt(() => this.#act("resign"));
    refs.rematch.onclick = () => attempt(() => this.#rematch());
    const fetchAs = (format) => request(`${this.#path}/export?format=${format}`);
    refs.study.onclick = () =>
      attempt(async () => importRecord(await (await fetchAs("jsonl")).blob()));
    refs.export.onclick = () => saveRecord(id, "htttx", fetchAs);
    refs.site.onclick = () => copyForSite(id, fetchAs);
  }

  async #join(seat) {
    forGood.write("name", this.#refs.name.value);
    await claim(this.#state.id, seat, this.#refs.name.value);
    this.#render();
  }

  async #rematch() {
    const seats = this.#state.seats.map(({ bot }) => bot ?? "human");
    go(await openTable(seats, this.#own));
  }

  /** Acts for the one seat that is held, or for the mover's if both are. */
  async #act(action, body) {
    const seat = this.#own.length === 1 ? this.#own[0] : this.#state.current_player;
    const token = tokensOf(this.#state.id)[seat];
    this.#accept(await post(`${this.#path}/${action}`, body, { token }));
  }

  #place(cell) {
    if (this.#pending.some((each) => sameCell(each, cell))) return;
    this.#pending.push(cell);
    this.#render();
    this.#sending = this.#sending.then(async () => {
      if (!this.#state.is_over) await attempt(() => this.#act("moves", { q: cell[0], r: cell[1] }));
      this.#pending.shift();
      this.#render();
    });
  }

  #accept(state) {
    if (state.version <= this.#state.version) return;
    this.#state = state;
    this.#render();
  }

  #render() {
    if (this.#signal.aborted) return;
    const [state, own] = [this.#state, this.#own];
    const position = new Position(state, state.moves);
    const pending = this.#pending.filter((cell) => position.owner(cell) === undefined);
    const mayPlace = own.includes(state.current_player) && pending.length < state.stones_left;
    const player = state.is_over ? state.winner : state.current_player;
    const status = standing(state, own);
    const onPick = mayPlace ? (cell) => this.#place(cell) : null;
    board.show({ position, pending, status, player, onPick, threats: this.#refs.threats.checked });
    document.title = status;
    update(
      this.#refs.seats,
      SEATS.map((seat) => seatCard(state, seat, own, seat === player)),
    );
    this.#renderControls(this.#refs, state, own, position);
    this.#renderTurns(this.#refs.turns, position);
    this.#renderFault();
  }

  #renderControls(refs, state, own, position) {
    const open = SEATS.filter((seat) => state.seats[seat].open);
    const bots = state.seats.filter(({ bot }) => bot).length;
    const isOwn = ({ player, stone, cells }) =>
      player === own[0] && stone + cells.length > state.start;
    refs.join.hidden = own.length > 0 || open.length === 0;
    update(refs.openSeats, open.map(seatButton));
    refs.invitation.hidden = own.length === 0 || open.length === 0;
    refs.spectators.hidden = open.length > 0; // Until then, the link would give a seat away.
    refs.takeBack.hidden = own.length === 0 || bots === 0 || state.ending === "resignation";
    refs.takeBack.disabled = !position.turns.some(isOwn) || this.#pending.length > 0;
    refs.resign.hidden = own.length === 0 || state.is_over;
    refs.rematch.hidden = !state.is_over || own.length + bots < SEATS.length;
    refs.study.hidden = !state.is_over && own.length > 0;
    refs.export.disabled = state.moves.length === 0;
  }

  #renderTurns(list, position) {
    const before = list.textContent;
    update(
      list,
      position.turns.map((turn) => listItem("div", {}, ...turnParts(turn))),
    );
    if (list.textContent !== before) list.scrollTop = list.scrollHeight;
  }

  #renderFault() {
    showText(this.#refs.fault, this.#isOnline ? this.#state.error : OFFLINE);
  }
}

function seatCard(state, seat, own, isCurrent) {
  const name = element("strong", { title: nameOf(state, seat) }, nameOf(state, seat));
  const role = span("faint", seat === state.winner ? "Winner" : roleOf(state, seat, own));
  const properties = { className: "card", ariaCurrent: isCurrent ? "true" : null };
  return element("li", properties, stoneIcon(seat), element("div", {}, name, role));
}

function seatButton(seat) {
  return element("button", { className: "primary", value: seat }, `Play as ${MARKS[seat]}`);
}
