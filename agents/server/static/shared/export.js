// Takes records out. `fetchAs(format)` asks the server for the game in one of its formats.

import { download } from "./dom.js";
import { attempt, notify } from "./notice.js";
import { NAME_KEYS } from "./words.js";

const LONGEST_PART = 40;

/** Such as "Ann-vs-Bob", or "my-run-game-7-model-vs-heuristic". It has no suffix. */
export function fileName({ metadata = {} }) {
  const [x, o] = NAME_KEYS.map((key) => metadata[key]);
  const parts = [metadata.event, metadata.game && `game ${metadata.game}`];
  if (x || o) parts.push(x ?? "X", "vs", o ?? "O");
  const words = (part) =>
    String(part ?? "")
      .slice(0, LONGEST_PART)
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return parts.flatMap(words).join("-") || "study";
}

export const saveRecord = (name, format, fetchAs) =>
  attempt(async () => download(`${name}.${format}`, await (await fetchAs(format)).blob()));

/** The online game imports pasted text. Where the page gets no clipboard, it saves a file. */
export const copyForSite = (name, fetchAs) =>
  attempt(async () => {
    const text = await (await fetchAs("htttx-site")).text();
    try {
      await navigator.clipboard.writeText(text);
      notify("Copied. Paste it into the importer of HeXO's sandbox");
    } catch {
      download(`${name}-hexo.txt`, new Blob([text]));
      notify("Saved as a file. Paste its text into the importer of HeXO's sandbox");
    }
  });
