// Brings records in: from the dialog, a file, a paste or a drop. The server tells their format.

import { request } from "../shared/api.js";
import { byId, refsIn, showText } from "../shared/dom.js";
import { attempt, notify } from "../shared/notice.js";
import { keep, study } from "./session.js";

const KEPT = "Kept under Study, for when this game is over";

let dialog, refs;
let importing = new AbortController();

/** The games in `body`, a text or a file. */
export async function readRecords(body, signal) {
  const headers = { "Content-Type": "application/octet-stream" };
  return (await request("/api/study/import", { method: "POST", headers, body, signal })).json();
}

export const importRecord = async (body) => study(await readRecords(body));

export function askForRecord() {
  showText(refs.fault, "");
  importing = new AbortController();
  dialog.showModal();
  refs.text.select();
}

/** Closing the dialog calls off its import. A player is not taken from the table. */
function take(body) {
  const signal = dialog.open ? importing.signal : undefined;
  const open = async () => {
    const records = await readRecords(body, signal);
    dialog.close();
    if ("playing" in document.body.dataset) await keep(records).then(() => notify(KEPT));
    else await study(records);
  };
  attempt(open, (cause) => {
    const message = `Not imported. ${cause}`;
    if (dialog.open) showText(refs.fault, message);
    else notify(message);
  });
}

/** A paste or a drop. Text that is meant for a field is left to it. */
function receive(event, transfer) {
  const isField = event.target.matches?.("textarea, input:not([type])");
  const content = transfer.files[0] ?? (isField ? "" : transfer.getData("text"));
  if (!content) return;
  event.preventDefault();
  take(content);
}

export function acceptImports() {
  dialog = byId("importer");
  refs = refsIn(dialog);
  dialog.onsubmit = (event) => {
    event.preventDefault();
    take(refs.text.value);
  };
  dialog.onclose = () => dialog.open || importing.abort(); // The event may come late.
  refs.cancel.onclick = () => dialog.close();
  refs.browse.onclick = () => refs.file.click();
  refs.file.onchange = () => {
    take(refs.file.files[0]);
    refs.file.value = ""; // So that the same file can be chosen again.
  };
  addEventListener("paste", (event) => receive(event, event.clipboardData));
  addEventListener("drop", (event) => receive(event, event.dataTransfer));
  addEventListener("dragover", (event) => event.preventDefault());
}
