// Shows the view that the address names. A view lives until the signal that it is given aborts.

import { showLobby } from "./play/lobby.js";
import { showTable } from "./play/table.js";
import { showRuns } from "./runs/runs.js";
import { persist, request } from "./shared/api.js";
import { byId } from "./shared/dom.js";
import { attempt } from "./shared/notice.js";
import { followLinks } from "./shared/route.js";
import { startTheme } from "./shared/theme.js";
import { acceptImports } from "./study/importer.js";
import { showPuzzle } from "./study/puzzle.js";
import { showShared } from "./study/sharing.js";
import { showStudy } from "./study/study.js";
import { showTrainer } from "./study/trainer.js";

const ROUTES = [
  { pattern: /^\/games\/([^/#]+)/, section: "play", show: showTable },
  { pattern: /^\/#study\/shared\/(.*)$/, section: "study", show: showShared },
  { pattern: /^\/#study(?:\/(\w+))?$/, section: "study", show: showStudy },
  { pattern: /^\/#trainer$/, section: "trainer", show: showTrainer },
  { pattern: /^\/#puzzle$/, section: "study", show: showPuzzle },
  { pattern: /^\/#runs(?:\/(\w+)(?:\/(\d+))?)?$/, section: "runs", show: showRuns },
  { pattern: /^/, section: "play", show: showLobby },
];
const MARKUP = ["play/play.html", "study/study.html", "runs/runs.html"];
const TITLE = document.title;
const BUSY = 429;
const FOREVER = new AbortController().signal;

let view = new AbortController();

function showView() {
  const address = location.pathname + location.hash;
  const { pattern, section, show } = ROUTES.find(({ pattern }) => pattern.test(address));
  view.abort();
  view = new AbortController();
  document.title = TITLE;
  byId("stage").hidden = section === "runs";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  attempt(() => show(view.signal, ...address.match(pattern).slice(1)));
}

async function include(file) {
  const markup = await persist(async () => (await request(`/static/${file}`)).text(), FOREVER);
  document.body.insertAdjacentHTML("beforeend", markup);
}

async function offerRuns() {
  const listing = request("/api/runs", { isQuiet: true }).then((answer) => answer.json());
  const { enabled } = await listing.catch((error) => {
    if (error.status !== BUSY) throw error;
    return { enabled: true }; // Only a server that has runs to list can be too busy to answer.
  });
  document.querySelector("[data-section=runs]").hidden = !enabled;
}

startTheme();
await Promise.all(MARKUP.map(include));
acceptImports();
followLinks(showView);
showView();
attempt(() => persist(offerRuns, FOREVER));
