// Requests to the server. Each failure is thrown as a Refusal, with its cause as the message.
// A request that is slow shows a sign, and one that falls silent is given up.

import { byId, showText } from "./dom.js";
import { sentence } from "./words.js";

const SLOW_MS = 2500;
const PATIENCE_MS = 70_000; // Longer than the server lets a job wait and run.
const RETRY_MS = [500, 1000, 2000, 4000];
const PASSING = [429, 502, 503, 504];

export class Refusal extends Error {
  /** There is no `status` if no whole answer came. The server may then have done as asked. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === undefined || PASSING.includes(this.status);
  }
}

/** One request and its answer. The server may be silent for `patience` ms at a time. */
class Exchange {
  #ending = new AbortController();
  #response;
  #patience;

  async open(path, { signal, patience = PATIENCE_MS, isQuiet = false, ...options }) {
    this.#patience = patience;
    options.signal = AbortSignal.any([this.#ending.signal, signal].filter(Boolean));
    const slow = { text: "Waiting for the server." };
    const timer = setTimeout(() => isQuiet || signs.show(slow), SLOW_MS);
    try {
      this.#response = await this.#hear(fetch(path, options));
    } finally {
      clearTimeout(timer);
      signs.hide(slow);
    }
    const { ok, status } = this.#response;
    if (ok) return this;
    const { detail } = await this.json().catch(() => ({}));
    throw new Refusal(detail ?? `the server answers with status ${status}`, status);
  }

  blob = () => this.#hear(this.#response.blob());
  text = () => this.#hear(this.#response.text());
  json = () => this.#hear(this.#response.json());

  /** The body's lines, as they arrive. The connection closes when the reader stops. */
  async *lines() {
    const reader = this.#response.body.pipeThrough(new TextDecoderStream()).getReader();
    try {
      for (let rest = ""; ;) {
        const { done, value } = await this.#hear(reader.read());
        if (done) return;
        const lines = (rest + value).split("\n");
        rest = lines.pop();
        yield* lines;
      }
    } finally {
      this.#ending.abort();
    }
  }

  async #hear(promise) {
    const timer = setTimeout(() => this.#ending.abort(), this.#patience);
    try {
      return await promise;
    } catch (error) {
      if (this.#ending.signal.aborted) throw new Refusal("the server does not answer");
      throw error.name === "AbortError" ? error : new Refusal("the server cannot be reached");
    } finally {
      clearTimeout(timer);
    }
  }
}

/** The page has one sign for all its requests, which tells of the oldest trouble that lasts. */
const signs = {
  shown: new Set(),
  show(sign) {
    this.shown.add(sign);
    this.render();
  },
  hide(sign) {
    this.shown.delete(sign);
    this.render();
  },
  render() {
    showText(byId("trouble"), [...this.shown][0]?.text);
  },
};

/**
 * As `fetch`, with the options `patience`, and `isQuiet` for a request that nobody is waiting for.
 * The answer has `json`, `text`, `blob` and `lines`.
 */
export const request = (path, options = {}) => new Exchange().open(path, options);

export function send(path, body, { token, ...options } = {}) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  return request(path, { method: "POST", headers, body: JSON.stringify(body), ...options });
}

export const get = async (path, signal, patience) =>
  (await request(path, { signal, patience })).json();

export const post = async (path, body, options) => (await send(path, body, options)).json();

export async function* jsonLines(answer) {
  for await (const line of answer.lines()) yield JSON.parse(line);
}

/**
 * Gives what `action` gives. After a failure that may pass, it shows the cause and tries again,
 * until `signal` aborts. So the action must be safe to repeat. One that goes on for long, as a
 * stream does, calls its argument to say that all is well again.
 */
export async function persist(action, signal) {
  const sign = {};
  let failures = 0;
  const recover = () => {
    failures = 0;
    signs.hide(sign);
  };
  signal.addEventListener("abort", recover);
  try {
    for (;;) {
      try {
        return await action(recover);
      } catch (error) {
        signal.throwIfAborted();
        if (!error.mayPass) throw error;
        sign.text = `${sentence(error.message)}. Trying again.`;
        signs.show(sign);
      }
      await pause(RETRY_MS[failures++] ?? RETRY_MS.at(-1), signal);
    }
  } finally {
    signal.removeEventListener("abort", recover);
    recover();
  }
}

/** Waits, and throws if `signal` has aborted meanwhile. */
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}
