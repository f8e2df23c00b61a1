// A table's latest state, kept up to date, and the changes that the user makes to it.

import { get, pause, persist, post, Refusal, request } from "../shared/api.js";
import { attempt } from "../shared/notice.js";
import { sameCell } from "../shared/rules.js";
import { CONFLICT, PATIENCE_MS, seatsHeld, tokensOf } from "./seats.js";
import { hasOpenSeat } from "./standing.js";

const POLL_MS = 2000;
const DATA = "data: ";

const beginsWith = (moves, start) => start.every((cell, index) => sameCell(cell, moves[index]));

export class LiveTable {
  state;
  fault = null; // Why the state is no longer kept up to date.
  #heardAt = performance.now();
  #unsent = []; // Stones that the user has placed, until the server has answered.
  #sending = Promise.resolve();
  #following = new AbortController();
  #path;
  #signal;
  #onChange;

  constructor(state, signal, onChange) {
    [this.state, this.#signal, this.#onChange] = [state, signal, onChange];
    this.#path = `/api/games/${state.id}`;
    document.addEventListener("visibilitychange", () => this.#follow(), { signal });
    this.#follow();
  }

  /** The stones that the user has placed, and the state does not yet have. */
  get pending() {
    return this.#unsent.filter((cell) => !this.state.moves.some((move) => sameCell(move, cell)));
  }

  secondsLeft(seat) {
    const { remaining, running } = this.state.clock;
    const spent = seat === running ? (performance.now() - this.#heardAt) / 1000 : 0;
    return Math.max(remaining[seat] - spent, 0);
  }

  /** A stone is for the position that the user saw, so a turn's second never goes alone. */
  async place(cell) {
    if (this.pending.some((each) => sameCell(each, cell))) return;
    const seen = [...this.state.moves, ...this.pending];
    const isMeant = ({ moves, is_over: isOver }) =>
      !isOver && moves.length === seen.length && beginsWith(moves, seen);
    this.#unsent.push(cell);
    this.#onChange();
    await this.#change("moves", this.state.current_player, isMeant, { q: cell[0], r: cell[1] });
    this.#unsent.shift();
    this.#onChange();
  }

  takeBack(seat) {
    const seen = this.state.moves;
    this.#change("takeback", seat, (state) => !state.is_over && beginsWith(state.moves, seen));
  }

  /** One that was to name no winner is dropped if an opponent has joined meanwhile. */
  resign(seat) {
    const isAlone = hasOpenSeat(this.state);
    this.#change("resign", seat, (state) => !state.is_over && hasOpenSeat(state) === isAlone);
  }

  stop() {
    this.#change("stop", null, (state) => !state.is_over);
  }

  /** Offers or accepts a "draw" or a "rematch", or else declines or withdraws it. */
  answer(kind, seat, agree) {
    const [seen, field] = [this.state, `${kind}_offer`];
    const isMeant = (state) =>
      state.is_over === seen.is_over &&
      (state[field] === seen[field] || (agree && state[field] === 1 - seat));
    this.#change(kind, seat, isMeant, { agree });
  }

  /** Changes go out one at a time, each for as long as `isMeant` holds of the latest state. */
  #change(action, seat, isMeant, body = {}) {
    const token = tokensOf(this.state.id)[seat];
    const send = async () => {
      let isDone = false;
      while (!isDone && isMeant(this.state)) isDone = await this.#offer(action, body, token);
    };
    this.#sending = this.#sending.then(() => attempt(() => persist(send, this.#signal)));
    return this.#sending;
  }

  /** False if the table had moved on. Naming the version makes it safe to send a change twice. */
  async #offer(action, body, token) {
    const { version } = this.state;
    try {
      const options = { token, patience: PATIENCE_MS };
      this.#accept(await post(`${this.#path}/${action}`, { ...body, version }, options));
      return true;
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      await this.#ask(this.#signal);
      if (this.state.version === version) throw error;
      return false;
    }
  }

  #follow() {
    this.#following.abort();
    this.#following = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#following.signal]);
    this.fault = null;
    attempt(
      () => persist((recover) => this.#keepUp(signal, recover), signal),
      (cause) => {
        this.fault = `${cause}. Reload the page to follow the game again.`;
        this.#onChange();
      },
    );
  }

  /** A browser has six connections to a server, so only a game in play and in view holds one. */
  async #keepUp(signal, recover) {
    if (!this.state.is_over && !document.hidden) await this.#listen(signal, recover);
    while (this.#awaitsPerson()) {
      await pause(POLL_MS, signal);
      await this.#ask(signal);
      recover();
    }
  }

  /** For a turn, or after the end for a rematch. Bots need not play on for a hidden tab. */
  #awaitsPerson() {
    const { id, seats, ending, rematch } = this.state;
    const people = seats.filter(({ bot }) => !bot).length;
    if (!ending) return people > 0;
    return (
      people === seats.length && seatsHeld(id).length < people && ending !== "aborted" && !rematch
    );
  }

  async #listen(signal, recover) {
    const events = await request(`${this.#path}/events`, { signal, patience: PATIENCE_MS });
    for await (const line of events.lines()) {
      recover();
      if (line.startsWith(DATA)) this.#accept(JSON.parse(line.slice(DATA.length)));
      if (this.state.is_over) return;
    }
    throw new Refusal("the server cannot be reached");
  }

  async #ask(signal) {
    this.#accept(await get(this.#path, signal, PATIENCE_MS));
  }

  /** The same version again has newer clocks. */
  #accept(state) {
    if (state.version < this.state.version) return;
    [this.state, this.#heardAt] = [state, performance.now()];
    this.#onChange();
  }
}
