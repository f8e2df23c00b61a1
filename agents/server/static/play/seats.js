// The seats that this browser holds. Their tokens stay in its storage, and never enter a link.

import { post } from "../shared/api.js";
import { forGood } from "../shared/store.js";

const FORBIDDEN = 403;
const RECENT_GAMES = 8;

export const tokensOf = (id) => forGood.read(`seats:${id}`, [null, null]);

export const recentGames = () => forGood.read("recent", []);

/** Makes a table, claims the seats in `own`, and gives its address. */
export async function openTable(seats, own, moves = []) {
  const { id } = await post("/api/games", { seats, moves });
  for (const seat of own) await claim(id, seat, own.length === 1 ? forGood.read("name") : null);
  remember(id);
  return `/games/${id}`;
}

export async function claim(id, seat, name) {
  const { token } = await post(`/api/games/${id}/seats/${seat}`, { name });
  keep(id, seat, token);
  remember(id);
}

/** Checks the stored tokens with the server, and forgets any that it disowns. */
export async function reclaim(id, signal) {
  for (const [seat, token] of tokensOf(id).entries()) {
    if (!token) continue;
    try {
      keep(id, seat, (await post(`/api/games/${id}/seats/${seat}`, {}, { token, signal })).token);
    } catch (error) {
      if (error.status !== FORBIDDEN) throw error;
      keep(id, seat, null);
    }
  }
}

function keep(id, seat, token) {
  forGood.write(`seats:${id}`, tokensOf(id).with(seat, token));
}

function remember(id) {
  const others = recentGames().filter((each) => each !== id);
  forGood.write("recent", [id, ...others].slice(0, RECENT_GAMES));
}
