// The seats that this browser holds. Their tokens stay in its storage, and never enter a link.
// It makes each token itself, and stores it before the claim, so a lost answer loses no seat.

import { persist, post } from "../shared/api.js";
import { forGood } from "../shared/store.js";

export const SEATS = [0, 1];
export const CONFLICT = 409;
export const PATIENCE_MS = 12_000; // A table answers at once, and its stream every five seconds.

const KEY = "seats:";
const TOKEN_BYTES = 24;

export const tokensOf = (id) => forGood.read(KEY + id, [null, null]);

export const seatsHeld = (id) => SEATS.filter((seat) => tokensOf(id)[seat]);

/** Release 1 kept its games between bots under "recent" alone. */
export function myGames() {
  const seated = forGood.keys().filter((key) => key.startsWith(KEY) && forGood.read(key));
  const ids = [...seated.map((key) => key.slice(KEY.length)), ...forGood.read("recent", [])];
  return [...new Set(ids)];
}

/** Makes a table, and gives its address. Its view claims the seats in `own`. */
export async function openTable(table, own) {
  const { id } = await post("/api/games", table);
  reserve(id, own);
  return `/games/${id}`;
}

export function reserve(id, seats) {
  const keptOrNew = (token, seat) => token ?? (seats.includes(seat) ? newToken() : null);
  forGood.write(KEY + id, tokensOf(id).map(keptOrNew));
}

/** Claims each seat that there is a token for, and forgets any that another person has. */
export async function claim(id, signal) {
  const own = seatsHeld(id);
  const name = own.length === 1 ? forGood.read("name") : null;
  for (const seat of own) {
    const [body, options] = [{ name, token: tokensOf(id)[seat] }, { patience: PATIENCE_MS }];
    try {
      await persist(() => post(`/api/games/${id}/seats/${seat}`, body, options), signal);
    } catch (error) {
      if (error.status === CONFLICT) forget(id, seat);
      throw error;
    }
  }
}

/** Takes this browser's tokens to their seats in a game's rematch. True if that is news. */
export function followRematch({ id, rematch }) {
  const isNews = Boolean(rematch) && seatsHeld(id).length > seatsHeld(rematch).length;
  if (isNews) forGood.write(KEY + rematch, tokensOf(id).toReversed());
  return isNews;
}

function forget(id, seat) {
  const tokens = tokensOf(id).with(seat, null);
  forGood.write(KEY + id, tokens.some(Boolean) ? tokens : null);
}

function newToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(TOKEN_BYTES));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
