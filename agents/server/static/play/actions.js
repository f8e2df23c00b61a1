// What a player can do at a table besides placing stones: take back, resign, offer and play again.

import { element, showText, update } from "../shared/dom.js";
import { attempt, notify } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { MARKS } from "../shared/words.js";
import { openTable, SEATS } from "./seats.js";
import { hasOpenSeat, isBetweenBots, nameOf, soleSeat } from "./standing.js";

const DOUBLE_TAP_MS = 400;

const pressedAt = {}; // By the button's name, since the first press may have opened another table.

/** The second press of a double click or a double tap does nothing. */
function onSinglePress(button, action) {
  button.onclick = ({ detail }) => {
    const [last, now] = [pressedAt[button.dataset.ref] ?? -Infinity, performance.now()];
    pressedAt[button.dataset.ref] = now;
    if (detail <= 1 && now - last > DOUBLE_TAP_MS) attempt(action);
  };
}

export class Actions {
  #refs;
  #live;
  #signal;
  #own = [];
  #ownTurn; // The latest that can be taken back.
  #awaited = null; // The kind of offer that the user has made.
  #isWithdrawing = false;

  constructor(refs, live, signal) {
    [this.#refs, this.#live, this.#signal] = [refs, live, signal];
    onSinglePress(refs.takeBack, () => this.#takeBack());
    onSinglePress(refs.again, () => this.#reopen(live.state.start));
    refs.stop.onclick = () => live.stop();
    refs.resign.onclick = () => refs.resigning.showModal();
    refs.resigning.onsubmit = ({ submitter: { value } }) => {
      if (value) live.resign(Number(value));
    };
    for (const button of [refs.draw, refs.rematch, refs.accept]) {
      button.onclick = () => this.#answer(true);
    }
    for (const button of [refs.decline, refs.withdraw]) button.onclick = () => this.#answer(false);
  }

  /** Take back keeps its place when the game ends, so that no other button slips under a finger. */
  render(own, { turns }) {
    const [refs, { state, pending }] = [this.#refs, this.#live];
    const bots = state.seats.filter(({ bot }) => bot).length;
    const isOwn = ({ player, stone, cells }) =>
      player === own[0] && stone + cells.length > state.start;
    [this.#own, this.#ownTurn] = [own, turns.findLast(isOwn)];
    refs.takeBack.hidden = own.length === 0 || bots === 0 || state.clock !== null;
    refs.takeBack.disabled = !this.#ownTurn || pending.length > 0;
    refs.resign.hidden = own.length === 0 || (state.is_over && refs.takeBack.hidden);
    refs.resign.disabled = state.is_over;
    refs.stop.hidden = !isBetweenBots(state) || state.is_over;
    refs.again.hidden = !state.is_over || own.length + bots < SEATS.length;
    refs.study.hidden = !state.is_over && own.length > 0;
    this.#renderOffers(refs, state, bots === 0 && own.length > 0);
    this.#renderResigning(refs, state, own);
  }

  #renderOffers(refs, state, isParty) {
    const [seat, offer] = [soleSeat(this.#own), this.#offer];
    const mayOffer = isParty && state.ending !== "aborted" && !hasOpenSeat(state);
    refs.draw.hidden = !mayOffer || state.is_over;
    refs.rematch.hidden = !mayOffer || !state.is_over || seat === null || state.rematch !== null;
    refs.draw.disabled = refs.rematch.disabled = offer !== null;
    refs.next.hidden = state.rematch === null;
    refs.next.setAttribute("href", `/games/${state.rematch}`);
    this.#tellOfRefusal(state, seat);
    const wasHidden = refs.offer.hidden;
    refs.offer.hidden = offer === null || !isParty;
    refs.withdraw.hidden = offer !== seat;
    refs.accept.hidden = refs.decline.hidden = offer === seat;
    if (refs.offer.hidden) return showText(refs.offered, "");
    const who = offer === seat ? "You offer" : `${nameOf(state, offer)} offers`;
    showText(refs.offered, `${who} a ${this.#kind}`);
    if (wasHidden) refs.offer.scrollIntoView({ block: "nearest" });
  }

  #tellOfRefusal(state, seat) {
    const isGone = this.#awaited === this.#kind && this.#offer === null && state.rematch === null;
    if (isGone && !this.#isWithdrawing) {
      notify(`${nameOf(state, 1 - seat)} declines the ${this.#kind}`);
    }
    this.#awaited = seat !== null && this.#offer === seat ? this.#kind : null;
  }

  #renderResigning(refs, state, own) {
    const label = (seat) => (own.length === 1 ? "Resign" : `${MARKS[seat]} resigns`);
    const button = (seat) => element("button", { className: "primary", value: seat }, label(seat));
    refs.question.textContent = own.length === 1 ? "Resign this game?" : "Who resigns?";
    refs.noWinner.hidden = !hasOpenSeat(state);
    update(refs.resigners, own.map(button));
    if (state.is_over) refs.resigning.close();
  }

  get #kind() {
    return this.#live.state.is_over ? "rematch" : "draw";
  }

  get #offer() {
    return this.#live.state[`${this.#kind}_offer`];
  }

  /** At one screen the mover offers and the other answers, so no single click ends a game. */
  #answer(agree) {
    this.#isWithdrawing = !agree;
    const asked = this.#offer === null ? this.#live.state.current_player : 1 - this.#offer;
    this.#live.answer(this.#kind, soleSeat(this.#own) ?? asked, agree);
  }

  /** A finished game keeps its result, and play goes on at a new table. */
  async #takeBack() {
    const { is_over: isOver, start } = this.#live.state;
    if (isOver) await this.#reopen(Math.max(this.#ownTurn.stone, start));
    else this.#live.takeBack(this.#own[0]);
  }

  /** Goes to a table like this one, after so many of its stones. */
  async #reopen(stones) {
    const { seats, moves, start, clock } = this.#live.state;
    const table = {
      seats: seats.map(({ bot }) => bot ?? "human"),
      moves: moves.slice(0, stones),
      start,
      clock: clock && { ...clock, remaining: undefined, running: undefined },
    };
    const address = await openTable(table, this.#own);
    if (!this.#signal.aborted) go(address);
  }
}
