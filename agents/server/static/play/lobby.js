// The first view: choose opponents and seats, or go back to a game.

import { board } from "../board/board.js";
import { get, Refusal } from "../shared/api.js";
import { element, listItem, mount, span } from "../shared/dom.js";
import { attempt } from "../shared/notice.js";
import { go } from "../shared/route.js";
import { DEFAULT_RADIUS, Position } from "../shared/rules.js";
import { forGood } from "../shared/store.js";
import { counted } from "../shared/words.js";
import { openTable, recentGames } from "./seats.js";
import { nameOf } from "./standing.js";

const GROUPS = { level: "Levels", agent: "The agent", baseline: "Baselines", model: "Your models" };
const DEFAULTS = { opponent: "level-1", first: "level-3", second: "level-5" };
const EXAMPLE =
  "0,0 0,1 1,-1 1,0 -1,1 -1,0 -2,2 1,1 2,-1 0,2 3,-2 2,0 2,1 2,-2 2,2 3,0 4,0 3,-1 1,2 5,0";

export async function showLobby(signal) {
  const refs = mount("lobby");
  const { form } = refs;
  const moves = EXAMPLE.split(" ").map((cell) => cell.split(",").map(Number));
  board.show({ position: new Position({}, moves) });
  board.fit([]);
  refs.start.disabled = true;
  showFields(form);

  const bots = await get("/api/bots", signal);
  fillIn(form, bots);
  form.onchange = () => {
    showFields(form);
    refs.description.textContent = bots.find(
      ({ name }) => name === form.opponent.value,
    ).description;
  };
  form.onchange();
  form.onsubmit = async (event) => {
    event.preventDefault();
    refs.start.disabled = true;
    await attempt(() => start(Object.fromEntries(new FormData(form))));
    refs.start.disabled = false;
  };
  refs.start.disabled = false;
  await listRecent(refs, signal);
}

/** Starts a game where a record ends. The user is to move, against the bot they chose last. */
export async function playOn({ moves, setup, radius = DEFAULT_RADIUS }) {
  if (setup) throw new Refusal("a table starts from moves, and not from a set-up position");
  if (radius !== DEFAULT_RADIUS) throw new Refusal(`a table has a reach of ${DEFAULT_RADIUS}`);
  const opponent = lastChoice("opponent", await get("/api/bots"));
  const seat = new Position({}, moves).mover;
  go(await openTable(...seating({ mode: "bot", seat, opponent }), moves));
}

function lastChoice(field, bots) {
  const last = forGood.read("choices", {})[field];
  return bots.some(({ name }) => name === last) ? last : DEFAULTS[field];
}

function showFields(form) {
  for (const field of form.querySelectorAll("[data-modes]")) {
    field.hidden = !field.dataset.modes.split(" ").includes(form.mode.value);
  }
}

/** Offers the bots, and repeats the choices made last time. */
function fillIn(form, bots) {
  const last = forGood.read("choices", {});
  for (const field of Object.keys(DEFAULTS)) {
    form[field].append(...optionGroups(bots));
    form[field].value = lastChoice(field, bots);
  }
  for (const field of ["mode", "seat"]) form[field].value = last[field] ?? form[field].value;
  form.player.value ||= forGood.read("name", "");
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

async function start({ player, ...choices }) {
  forGood.write("choices", choices);
  forGood.write("name", player);
  go(await openTable(...seating(choices)));
}

/** What sits in each seat, and which of them are the user's. */
function seating({ mode, seat, opponent, first, second }) {
  if (mode === "bots") return [[first, second], []];
  const people = ["human", "human"];
  if (mode === "here") return [people, [0, 1]];
  const own = seat === "any" ? Math.round(Math.random()) : Number(seat);
  return [mode === "bot" ? people.with(1 - own, opponent) : people, [own]];
}

async function listRecent(refs, signal) {
  const answers = await Promise.allSettled(
    recentGames().map((id) => get(`/api/games/${id}`, signal)),
  );
  const games = answers.flatMap(({ value }) => value ?? []);
  refs.recent.hidden = games.length === 0;
  refs.games.append(...games.map(recentRow));
}

function recentRow(game) {
  const progress = `${counted(game.moves.length, "stone")}, ${game.is_over ? "over" : "in play"}`;
  const names = `${nameOf(game, 0)} vs ${nameOf(game, 1)}`;
  return listItem("a", { href: `/games/${game.id}` }, names, span("aside", progress));
}
