// Light or dark: as the system has it, unless the user chooses the other.

import { board } from "../board/board.js";
import { byId } from "./dom.js";
import { forGood } from "./store.js";

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (darkSystem.matches ? "dark" : "light");
const theme = () => forGood.read("theme") || systemTheme();

function apply() {
  document.documentElement.dataset.theme = theme();
  byId("theme").ariaPressed = String(theme() === "dark");
  board.repaint();
}

export function startTheme() {
  darkSystem.onchange = apply;
  byId("theme").onclick = () => {
    const other = theme() === "dark" ? "light" : "dark";
    forGood.write("theme", other === systemTheme() ? "" : other);
    apply();
  };
  apply();
}
