// Asks the server about games and positions, and keeps its answers.

import { jsonLines, pause, post, Refusal, send } from "../shared/api.js";
import { Position } from "../shared/rules.js";

const SETTLE_MS = 120; // Positions that the user only steps past are not analysed.

const outlooks = new WeakMap(); // game -> moves -> outlook
const reviews = new WeakMap();

export const knownOutlook = (game, moves) => outlooks.get(game)?.get(String(moves));

export async function fetchOutlook(game, moves, signal) {
  await pause(SETTLE_MS, signal);
  const outlook = await post("/api/study/position", cutTo(game, moves), { signal });
  outlooks.set(game, (outlooks.get(game) ?? new Map()).set(String(moves), outlook));
}

export const fetchDefence = (game, moves, signal) =>
  post("/api/study/defence", cutTo(game, moves), { signal });

/** Calls `onProgress` with the review so far: its `turns`, `losingTurn` and `isDone`. */
export async function fetchReview(game, signal, onProgress) {
  if (reviews.has(game)) return onProgress(reviews.get(game));
  const review = { turns: [], losingTurn: null, isDone: false };
  const response = await send("/api/study/review", { ...game, study: null }, { signal });
  for await (const step of jsonLines(response)) {
    signal.throwIfAborted();
    review.turns.push(step.turn);
    review.losingTurn = step.losing_turn;
    review.isDone = review.turns.length === step.total_turns;
    onProgress(review);
  }
  if (!review.isDone) throw new Refusal("the review was broken off");
  reviews.set(game, review);
}

/** The cells of a forced win after `moves`, each with its player and the number of its turn. */
export function numberedLine(game, moves, line) {
  const { turns } = new Position(game, [...moves, ...line]);
  const ahead = turns.filter(({ stone, cells }) => stone + cells.length > moves.length);
  const numbered = ahead.flatMap(({ player, cells }, index) =>
    cells.map((cell) => ({ cell, player, number: Math.floor(index / 2) + 1 })),
  );
  return numbered.slice(numbered.length - line.length);
}

const cutTo = (game, moves) => ({ ...game, moves, winner: null, study: null, metadata: {} });
