// Brings records in: from the dialog, a file, a paste or a drop. The server tells their format.

import { request } from "../shared/api.js";
import { byId, refsIn, showText } from "../shared/dom.js";
import { attempt, notify } from "../shared/notice.js";
import { study } from "./session.js";

let dialog, refs;

/** Opens the games in `body`, a text or a file, for study. */
export async function importRecord(body) {
  const headers = { "Content-Type": "application/octet-stream" };
  const response = await request("/api/study/import", { method: "POST", headers, body });
  study(await response.json());
}

export function askForRecord() {
  showText(refs.fault, "");
  dialog.showModal();
  refs.text.select();
}

function take(body) {
  const report = (cause) => {
    const message = `Not imported. ${cause}`;
    if (dialog.open) showText(refs.fault, message);
    else notify(message);
  };
  attempt(() => importRecord(body).then(() => dialog.close()), report);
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
