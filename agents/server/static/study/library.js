// The list of the studies that this browser holds.

import { element, span } from "../shared/dom.js";
import { go } from "../shared/route.js";
import { counted, outcome, pairing } from "../shared/words.js";
import { addressOf, forget, listStudies, recordOf } from "./session.js";

/** Such as "Ann vs Bob: X won, 40 moves". A game from Runs also says where it is from. */
export function titleOf(game) {
  if (game.moves.length === 0) return game.setup ? `${pairing(game)}: a set-up` : "A new study";
  const { event, game: number } = game.metadata ?? {};
  const source = [event, number && `game ${number}`].filter(Boolean).join(", ");
  return `${pairing(game)}: ${outcome(game)}${source && ` (${source})`}`;
}

export function offerStudies(refs, session) {
  const row = ({ id, games, place }) => {
    const title = titleOf(recordOf(games[place?.number ?? 0]));
    const ariaCurrent = id === session.id ? "true" : null;
    const details = span("faint", detailsOf(games, place));
    const link = element("a", { href: addressOf(id), ariaCurrent }, span("text", title), details);
    const onclick = async () => {
      if (!confirm(`Delete “${title}” with all its lines?`)) return;
      await forget(id);
      if (id === session.id) go("/#study", { replace: true });
      else await fill();
    };
    const remove = element("button", { onclick, ariaLabel: `Delete ${title}` }, "Delete");
    return element("li", {}, link, remove);
  };
  const fill = async () => {
    const studies = await listStudies();
    refs.studies.replaceChildren(...studies.map(row));
    refs.noStudies.hidden = studies.length > 0;
  };
  refs.openLibrary.onclick = async () => {
    await fill();
    refs.library.showModal();
  };
}

function detailsOf(games, place) {
  const variations = games
    .map(({ played, tree = played }) => tree.study?.variations.length ?? 0)
    .reduce((sum, count) => sum + count);
  const parts = [
    games.length > 1 && counted(games.length, "game"),
    variations > 0 && counted(variations, "variation"),
    place && new Date(place.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  ];
  return parts.filter(Boolean).join(" · ");
}
