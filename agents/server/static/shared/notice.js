// Short messages, and errors that the user should see.

import { Refusal } from "./api.js";
import { byId, showText } from "./dom.js";
import { sentence } from "./words.js";

const SHOWN_MS = 5000;

let timer;

export function notify(text) {
  showText(byId("notice"), text);
  clearTimeout(timer);
  timer = setTimeout(() => showText(byId("notice"), ""), SHOWN_MS);
}

/** Runs `action`. If it fails, other than by being called off, `report` gets the cause. */
export async function attempt(action, report = notify) {
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    if (!(error instanceof Refusal)) console.error(error);
    report(sentence(error.message));
  }
}
