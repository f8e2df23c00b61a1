// Takes a study out: as a file, as text, or as a link that holds all of it.

import { board } from "../board/board.js";
import { offerLink, reachNote } from "../play/links.js";
import { persist, Refusal, send } from "../shared/api.js";
import { mount, showText } from "../shared/dom.js";
import { copyForSite, fileName, saveRecord } from "../shared/export.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { Position } from "../shared/rules.js";
import { NAME_KEYS } from "../shared/words.js";
import { readRecords } from "./importer.js";
import { addressOf, keep } from "./session.js";

/** Wires the buttons and the dialog. `onRename` is called when a player has been given a name. */
export function offerSharing(refs, session, onRename) {
  const fetchAs = (format) => send(`/api/study/export?format=${format}`, session.tree.record);
  const name = () => fileName(session.game);
  refs.export.onclick = () => saveRecord(name(), "htttx", () => fetchAs("htttx2"));
  refs.save.onclick = () => saveRecord(name(), "jsonl", fetchAs);
  refs.site.onclick = () => copyForSite(name(), fetchAs);

  let latest; // Of several requests, only the last may fill the fields.
  const fill = async () => {
    refs.shared.hidden = true;
    showText(refs.shareFault, "");
    const asked = (latest = fetchAs("htttx2"));
    const text = await (await asked).text();
    const address = `/#study/shared/${await packed(text)}`;
    if (asked !== latest) return;
    refs.notation.value = text;
    offerLink(refs.link, refs.copyLink, address);
    refs.shared.hidden = false;
  };
  const refill = () => attempt(fill, (cause) => showText(refs.shareFault, cause));
  showText(refs.reach, reachNote());
  refs.notation.onfocus = () => refs.notation.select();
  refs.share.onclick = () => {
    refs.sharing.showModal();
    refill();
  };
  for (const [player, field] of [refs.nameX, refs.nameO].entries()) {
    field.value = session.game.metadata?.[NAME_KEYS[player]] ?? "";
    field.oninput = () => {
      session.rename(player, field.value.trim());
      onRename();
      refill();
    };
  }
}

/** The view of a shared link: it becomes one of the user's studies. */
export async function showShared(signal, code) {
  mount("opening");
  board.show({ position: new Position({}, []) });
  let address = "/#study";
  try {
    const text = await unpacked(code);
    const records = await persist(() => readRecords(text, signal), signal);
    address = addressOf((await keep(records)).id);
  } finally {
    if (!signal.aborted) go(address, { replace: true });
  }
}

const through = (transform, content) =>
  new Response(new Blob([content]).stream().pipeThrough(transform));

/** zlib, whose checksum tells a link that was cut short, in base64url. */
async function packed(text) {
  const bytes = new Uint8Array(await through(new CompressionStream("deflate"), text).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

async function unpacked(code) {
  try {
    const text = atob(code.replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(text, (character) => character.charCodeAt(0));
    return await through(new DecompressionStream("deflate"), bytes).text();
  } catch {
    throw new Refusal(
      "the study's link is damaged or cut short. Ask for it again, or for the file",
    );
  }
}
