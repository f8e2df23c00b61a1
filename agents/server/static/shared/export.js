// Takes records out. `fetchAs(format)` asks the server for the game in one of its formats.

import { download } from "./dom.js";
import { attempt, notify } from "./notice.js";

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
