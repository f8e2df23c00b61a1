// Asks the server about games and positions, and keeps its answers.

import { jsonLines, pause, persist, post, Refusal, send } from "../shared/api.js";
import { attempt } from "../shared/notice.js";
import { Position } from "../shared/rules.js";
import { forThisTab } from "../shared/store.js";
import { NAME_KEYS } from "../shared/words.js";

const SETTLE_MS = 120; // Positions that the user only steps past are not analysed.
const SERVER_ERROR = 500;

const outlooks = new Map(); // By the position's JSON.
const reviews = new Map(); // By `keyOf` the game.
let running = new AbortController();

/** The game's rules and set-up, with these moves and nothing else. */
export function cutTo({ setup, radius, max_stones }, moves) {
  return { setup, radius, max_stones, moves };
}

export const knownOutlook = (game, moves) => outlooks.get(JSON.stringify(cutTo(game, moves)));

export async function fetchOutlook(game, moves, signal) {
  await pause(SETTLE_MS, signal);
  const position = cutTo(game, moves);
  outlooks.set(JSON.stringify(position), await ask("position", position, signal));
}

/** The verdict on the turn with which `moves` end. The `goal` is "win" or "hold". */
export const judge = (game, moves, goal, signal) =>
  ask(`try?goal=${goal}`, cutTo(game, moves), signal);

const ask = (route, body, signal) =>
  persist(() => post(`/api/study/${route}`, body, { signal }), signal);

/** Variations, notes and names change nothing in a review. */
const keyOf = (game) =>
  JSON.stringify(game, (key, value) => (["study", ...NAME_KEYS].includes(key) ? undefined : value));

/** The review of a game's main line, if one has been started. The latest outlasts a reload. */
export function knownReview(game) {
  const [key, stored] = [keyOf(game), forThisTab.read("review")];
  if (!reviews.has(key) && stored?.key === key) {
    reviews.set(key, Object.assign(new Review(game), stored.found));
  }
  return reviews.get(key);
}

/** Starts a review, and calls off any other. It goes on whichever view is shown. */
export function startReview(game) {
  running.abort();
  running = new AbortController();
  reviews.set(keyOf(game), new Review(game));
  knownReview(game).fetch(running.signal);
}

/** Fires "progress" as its fields fill. */
class Review extends EventTarget {
  turns = [];
  losingTurn = null;
  summary = null; // It comes with the last turn.
  fault = null;

  constructor(game) {
    super();
    this.game = { ...game, study: null };
  }

  async fetch(signal) {
    signal.onabort = () => this.summary || reviews.delete(keyOf(this.game));
    const read = () => persist((recover) => this.#read(signal, recover), signal);
    await attempt(read, (fault) => this.#advance({ fault }));
  }

  async #read(signal, recover) {
    for await (const step of jsonLines(await send("/api/study/review", this.game, { signal }))) {
      recover();
      for (const turn of [step.turn, step.revised]) if (turn) this.turns[turn.number - 1] = turn;
      this.#advance({ losingTurn: step.losing_turn, summary: step.summary });
    }
    const { turns, losingTurn, summary } = this;
    if (!summary) throw new Refusal("the review was broken off", SERVER_ERROR);
    forThisTab.write("review", { key: keyOf(this.game), found: { turns, losingTurn, summary } });
  }

  #advance(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("progress"));
  }
}

/** The cells of a forced win after `moves`, each with its player and the number of its turn. */
export function numberedLine(game, moves, line) {
  const { turns } = new Position(game, [...moves, ...line]);
  const ahead = turns.filter(({ stone, cells }) => stone + cells.length > moves.length);
  const numbered = ahead.flatMap(({ player, cells }, index) =>
    cells.map((cell) => ({ cell, player, number: Math.floor(index / 2) + 1, isReply: index % 2 })),
  );
  return numbered.slice(numbered.length - line.length);
}
