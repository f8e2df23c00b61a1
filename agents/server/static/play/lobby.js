// The first view: choose opponents and seats, or go back to a game.

import { board } from "../board/board.js";
import { get, persist, Refusal } from "../shared/api.js";
import { element, mount } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { DEFAULT_RADIUS, Position } from "../shared/rules.js";
import { forGood } from "../shared/store.js";
import { listMyGames } from "./my-games.js";
import { openTable, PATIENCE_MS } from "./seats.js";
import { timeControl } from "./standing.js";

const GROUPS = { level: "Levels", agent: "The agent", baseline: "Baselines", model: "Your models" };
const DEFAULTS = { opponent: "level-1", first: "level-3", second: "level-5" };
const CLOCKS = {
  "1+1": { seconds: 60, increment: 1 },
  "2+0": { seconds: 120 },
  "5+5": { seconds: 300, increment: 5 },
  "10+10": { seconds: 600, increment: 10 },
  "20+15": { seconds: 1200, increment: 15 },
  "20s": { seconds: 20, per_turn: true },
  "45s": { seconds: 45, per_turn: true },
};
const EXAMPLE =
  "0,0 0,1 1,-1 1,0 -1,1 -1,0 -2,2 1,1 2,-1 0,2 3,-2 2,0 2,1 2,-2 2,2 3,0 4,0 3,-1 1,2 5,0";

export async function showLobby(signal) {
  const refs = mount("lobby");
  const moves = EXAMPLE.split(" ").map((cell) => cell.split(",").map(Number));
  board.show({ position: new Position({}, moves) });
  board.fit([]);
  repeatChoices(refs.form);
  const bots = [];
  refs.form.onchange = () => showFields(refs, bots);
  refs.form.onchange();
  refs.form.onsubmit = async (event) => {
    event.preventDefault();
    refs.start.disabled = true;
    await attempt(() => start(Object.fromEntries(new FormData(refs.form)), signal));
    refs.start.disabled = false;
  };
  await Promise.all([offerBots(refs, bots, signal), listMyGames(refs, signal)]);
}

async function offerBots({ form, description }, bots, signal) {
  const load = async () => {
    bots.push(...(await persist(() => get("/api/bots", signal, PATIENCE_MS), signal)));
    for (const field of Object.keys(DEFAULTS)) {
      form[field].append(...optionGroups(bots));
      form[field].value = lastChoice(field, bots);
    }
    form.onchange();
  };
  await attempt(load, (cause) => {
    description.textContent = `${cause}. Reload the page to play a bot.`;
  });
}

/** Starts a game where a record ends. The user is to move, against the bot they chose last. */
export async function playOn({ moves, setup, radius = DEFAULT_RADIUS }) {
  if (setup) throw new Refusal("a table starts from moves, and not from a set-up position");
  if (radius !== DEFAULT_RADIUS) throw new Refusal(`a table has a reach of ${DEFAULT_RADIUS}`);
  const opponent = lastChoice("opponent", await get("/api/bots"));
  const seat = new Position({}, moves).mover;
  const [seats, own] = seating({ mode: "bot", seat, opponent });
  go(await openTable({ seats, moves }, own));
}

function lastChoice(field, bots) {
  const last = forGood.read("choices", {})[field];
  return bots.some(({ name }) => name === last) ? last : DEFAULTS[field];
}

/** People can play each other before the list of bots has come. */
function showFields({ form, start, description }, bots) {
  const chosen = bots.find(({ name }) => name === form.opponent.value);
  if (chosen) description.textContent = chosen.description;
  start.disabled = !chosen && ["bot", "bots"].includes(form.mode.value);
  for (const field of form.querySelectorAll("[data-modes]")) {
    field.hidden = !field.dataset.modes.split(" ").includes(form.mode.value);
  }
}

function repeatChoices(form) {
  const last = forGood.read("choices", {});
  for (const [value, clock] of Object.entries(CLOCKS)) {
    form.clock.append(element("option", { value }, timeControl(clock)));
  }
  for (const field of ["mode", "seat", "clock"]) {
    form[field].value = last[field] ?? form[field].value;
  }
  form.player.value = forGood.read("name", "");
}

function optionGroups(bots) {
  return Object.entries(GROUPS).flatMap(([kind, label]) => {
    const options = bots
      .filter((bot) => bot.kind === kind)
      .map((bot, index) => {
        const text = kind === "level" ? `Level ${index + 1}: ${bot.label}` : bot.label;
        return element("option", { value: bot.name }, text);
      });
    return options.length ? [element("optgroup", { label }, ...options)] : [];
  });
}

async function start({ player, ...choices }, signal) {
  forGood.write("choices", choices);
  forGood.write("name", player);
  const [seats, own] = seating(choices);
  const clock = own.length ? CLOCKS[choices.clock] : null;
  const address = await openTable({ seats, clock }, own);
  if (!signal.aborted) go(address);
}

/** What sits in each seat, and which of them are the user's. */
function seating({ mode, seat, opponent, first, second }) {
  if (mode === "bots") return [[first, second], []];
  const people = ["human", "human"];
  if (mode === "here") return [people, [0, 1]];
  const own = seat === "any" ? Math.round(Math.random()) : Number(seat);
  return [mode === "bot" ? people.with(1 - own, opponent) : people, [own]];
}
