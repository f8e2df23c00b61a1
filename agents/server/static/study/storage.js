// Studies, and the place in each, in the browser's database. Unlike localStorage it has room for
// files of many games, so they cannot crowd out the seats' tokens.

import { notify } from "../shared/notice.js";

const VERSION = 1;
const NOT_STORED = "This browser cannot store the study, so a reload loses it. Save it as a file";

let database;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function connect() {
  const request = indexedDB.open("hexenv", VERSION);
  request.onupgradeneeded = () => {
    for (const name of ["studies", "places"]) {
      request.result.createObjectStore(name, { keyPath: "id" });
    }
  };
  return settled(request);
}

/** Values by their `id`. Where the database is off or full, they last until a reload. */
class Store {
  #unsaved = new Map();
  #name;

  constructor(name) {
    this.#name = name;
  }

  async read(id) {
    return this.#unsaved.get(id) ?? this.#run("readonly", "get", id).catch(() => undefined);
  }

  async readAll() {
    const saved = await this.#run("readonly", "getAll").catch(() => []);
    return [...saved.filter(({ id }) => !this.#unsaved.has(id)), ...this.#unsaved.values()];
  }

  async write(value) {
    try {
      await this.#run("readwrite", "put", value);
      this.#unsaved.delete(value.id);
    } catch {
      if (!this.#unsaved.has(value.id)) notify(NOT_STORED);
      this.#unsaved.set(value.id, value);
    }
  }

  async delete(id) {
    this.#unsaved.delete(id);
    await this.#run("readwrite", "delete", id).catch(() => {});
  }

  async #run(mode, method, argument) {
    const transaction = (await (database ??= connect())).transaction(this.#name, mode);
    const request = transaction.objectStore(this.#name)[method](argument);
    transaction.commit(); // At once, so that a reload does not call it off.
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  }
}

/**
 * `{ id, games }`. A game is the record that was `played`, as it came. Once it has changed, it also
 * has its `tree` and its `metadata`.
 */
export const studies = new Store("studies");

/** `{ id, number, line, stone, time }`: which game, the moves of a line, and how far along it. */
export const places = new Store("places");
