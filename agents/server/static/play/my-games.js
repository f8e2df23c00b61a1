// The lobby's list of every game that this browser has begun or joined.

import { get, persist } from "../shared/api.js";
import { element, listItem, showText, span } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { counted, MARKS } from "../shared/words.js";
import { followRematch, myGames, PATIENCE_MS, seatsHeld } from "./seats.js";
import { briefly, nameOf, soleSeat } from "./standing.js";

const GAMES_AT_ONCE = 50;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Their states. On the way, this browser's tokens follow each game to its rematch. */
export async function readMyGames(signal) {
  const [waiting, games] = [myGames(), []];
  while (waiting.length) {
    const query = new URLSearchParams(waiting.splice(0, GAMES_AT_ONCE).map((id) => ["id", id]));
    const found = await persist(() => get(`/api/games?${query}`, signal, PATIENCE_MS), signal);
    waiting.push(...found.filter(followRematch).map(({ rematch }) => rematch));
    games.push(...found);
  }
  return games;
}

export async function listMyGames(refs, signal) {
  const tell = (text) => showText(refs.missing, text && `${text}.`);
  refs.mine.hidden = myGames().length === 0;
  tell(`Asking the server for ${counted(myGames().length, "game")}`);
  await attempt(async () => {
    const games = await readMyGames(signal);
    const missing = myGames().length - games.length;
    refs.games.append(...games.sort(byUrgency).map(row));
    tell(missing > 0 ? `This server has no record of ${counted(missing, "game")}` : "");
  }, tell);
}

const awaitsUser = (game) => !game.is_over && soleSeat(seatsHeld(game.id)) === game.current_player;

const byUrgency = (a, b) =>
  a.is_over - b.is_over || awaitsUser(b) - awaitsUser(a) || b.updated.localeCompare(a.updated);

function row(game) {
  const own = seatsHeld(game.id);
  const seat = soleSeat(own);
  const title =
    seat === null
      ? `${nameOf(game, 0)} vs ${nameOf(game, 1)}`
      : `${nameOf(game, 1 - seat)}, as ${MARKS[seat]}`;
  const facts = `${DATE.format(new Date(game.updated))}, ${counted(game.moves.length, "stone")}`;
  return listItem(
    "a",
    { href: `/games/${game.id}` },
    element("div", {}, span("", seat === null ? title : `vs ${title}`), span("faint", facts)),
    span(awaitsUser(game) ? "aside due" : "aside", briefly(game, own)),
  );
}
