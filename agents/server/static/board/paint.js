// What the board looks like. Everything that has a colour also has a shape of its own.

import { keyOf } from "../shared/rules.js";

const COLOURS = ["x", "o"];
const TILE = 0.54;
const INSET = 0.46;
const BAND = 0.62;
const MARK = 0.2;
const BOLD = 0.09;
const THIN = 0.055;
const FAINTEST_HEAT = 0.25;
const SMALLEST_SHARE = 0.01;
const THREAT_OPACITY = 0.18;
const GHOST_OPACITY = 0.5;

const CROSS = [1, -1].map((slope) => [-1, 1].map((x) => [0.85 * x, 0.85 * slope * x]));
const STAR = [
  Array.from({ length: 11 }, (_, k) => {
    const [angle, reach] = [(k * Math.PI) / 5, k % 2 ? 0.45 : 1];
    return [reach * Math.sin(angle), -reach * Math.cos(angle)];
  }),
];

/** board.js describes a scene. */
export function paint(pen, camera, scene, cursor) {
  const { position, line = [], better = [], pending = [] } = scene;
  const heat = (scene.heat ?? []).filter(([, , share]) => share >= SMALLEST_SHARE);
  const covered = new Set([...better, ...line.map(({ cell }) => cell)].map(keyOf));
  const labelled = new Set([...covered, ...heat.map(keyOf)]);
  paintTiles(pen, camera, position);
  paintHeat(pen, heat, covered);
  if (scene.threats && !position.isOver) paintThreats(pen, position, labelled);
  paintStones(pen, position);
  paintBetter(pen, better);
  paintLine(pen, line);
  pending.forEach((cell) => paintGhost(pen, cell, position.mover));
  if (cursor) paintCursor(pen, scene, cursor);
}

/** Cells in reach are full tiles, and the others smaller and fainter. */
function paintTiles(pen, camera, position) {
  const { cells: stones, radius } = position;
  for (const [r, first, last] of camera.rows()) {
    const inReach = new Array(last - first + 1).fill(stones.length === 0);
    for (const [q, stoneR] of stones) {
      const dr = r - stoneR;
      const from = q - radius - Math.min(dr, 0) - first;
      const to = q + radius - Math.max(dr, 0) - first;
      if (Math.abs(dr) <= radius && to >= 0) inReach.fill(true, Math.max(from, 0), to + 1);
    }
    const row = inReach.map((_, index) => [first + index, r]);
    pen.fill(
      pen.hexagons(
        row.filter((_, index) => inReach[index]),
        TILE,
      ),
      "tile",
    );
    pen.fill(
      pen.hexagons(
        row.filter((_, index) => !inReach[index]),
        INSET,
      ),
      "far-tile",
    );
  }
}

function paintHeat(pen, heat, covered) {
  const most = Math.max(...heat.map(([, , share]) => share));
  for (const [q, r, share] of heat) {
    const opacity = FAINTEST_HEAT + (1 - FAINTEST_HEAT) * (share / most);
    pen.fill(pen.hexagons([[q, r]], TILE), "heat", opacity);
    if (!covered.has(keyOf([q, r]))) pen.write([q, r], `${Math.round(100 * share)}%`, "ink", 0.27);
  }
}

/** A dashed outline on each cell that would complete a threat, with its owner's mark if free. */
function paintThreats(pen, position, labelled) {
  const threats = position.threats();
  for (const [player, colour] of COLOURS.entries()) {
    const own = threats.filter((threat) => threat.player === player).flatMap(({ gaps }) => gaps);
    const gaps = [...new Map(own.map((cell) => [keyOf(cell), cell])).values()];
    pen.fill(pen.hexagons(gaps, INSET), colour, THREAT_OPACITY);
    pen.stroke(pen.hexagons(gaps, INSET), colour, THIN, { dashed: true });
    const free = gaps.filter((cell) => !labelled.has(keyOf(cell)));
    pen.stroke(marks(pen, free, player, 0.6 * MARK), colour, THIN);
  }
}

function paintStones(pen, position) {
  const { winningLine, turns } = position;
  for (const [player, colour] of COLOURS.entries()) {
    const cells = position.cells.filter((cell) => position.owner(cell) === player);
    pen.fill(pen.hexagons(cells, TILE), colour);
    pen.stroke(marks(pen, cells, player), "on-stone", BOLD);
  }
  pen.stroke(pen.hexagons(turns.at(-1)?.cells ?? [], TILE), "ink", BOLD);
  if (winningLine.length) {
    pen.stroke(pen.line(winningLine), "on-winning", BAND + THIN);
    pen.stroke(pen.line(winningLine), "winning", BAND);
    pen.stroke(marks(pen, winningLine, position.winner), "on-winning", BOLD);
  }
}

/** A line of play, numbered by turns: the first player's cells filled, the replies hollow. */
function paintLine(pen, line) {
  for (const { cell, player, number } of line) {
    const isAttack = player === line[0].player;
    const disc = pen.circles([cell], 0.34);
    pen.fill(disc, isAttack ? COLOURS[player] : "raised");
    pen.stroke(disc, COLOURS[player], THIN);
    pen.write(cell, number, isAttack ? "on-stone" : "ink", 0.4);
  }
}

function paintBetter(pen, cells) {
  const stars = pen.figures(cells, STAR, 0.34);
  pen.fill(stars, "winning");
  pen.stroke(stars, "on-winning", THIN / 2);
}

function paintCursor(pen, { position, onPick }, cursor) {
  if (onPick && !position.objection(cursor)) paintGhost(pen, cursor, position.mover);
  pen.stroke(pen.hexagons([cursor], TILE), "accent", THIN);
}

function paintGhost(pen, cell, player) {
  pen.fill(pen.hexagons([cell], TILE), COLOURS[player], GHOST_OPACITY);
  pen.stroke(marks(pen, [cell], player), "on-stone", BOLD);
}

function marks(pen, cells, player, radius = MARK) {
  return player === 0 ? pen.figures(cells, CROSS, radius) : pen.circles(cells, radius);
}
