// The user's marks on cells. Each is `[cell, highlight, label]`, as records hold them.

import { sameCell } from "../shared/rules.js";

const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

/** `marks`, with the highlight `kind` or else a "letter" put on `cell`, or taken off it. */
export function toggled(marks, cell, kind) {
  const others = marks.filter(([each]) => !sameCell(each, cell));
  let [, highlight = null, label = null] = marks.find(([each]) => sameCell(each, cell)) ?? [];
  if (kind === "letter") label = label ? null : freeLabel(others);
  else highlight = highlight === kind ? null : kind;
  return highlight || label ? [...others, [cell, highlight, label]] : others;
}

/** The first letter that no mark has, and after Z a number. */
function freeLabel(marks) {
  const labels = [...LETTERS, ...marks.map((_, index) => String(index + 1))];
  return labels.find((label) => !marks.some(([, , taken]) => taken === label));
}
