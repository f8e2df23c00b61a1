// What the board looks like. Everything that has a colour also has a shape of its own.

import { keyOf, sameCell } from "../shared/rules.js";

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
const TINT_OPACITY = 0.35; // Of a cell with a sign, which may be in its corner.
const GHOST_OPACITY = 0.5;
const CENTRE_SIZE = 0.34;
const CORNER_SIZE = 0.23;

// Where a sign goes if its cell's centre is taken, as [q, r] from there.
const CORNERS = { star: [0.52, -0.37], label: [-0.15, -0.37], shield: [-0.42, 0.28] };

const CROSS = [1, -1].map((slope) => [-1, 1].map((x) => [0.85 * x, 0.85 * slope * x]));
const STAR = [
  Array.from({ length: 11 }, (_, k) => {
    const [angle, reach] = [(k * Math.PI) / 5, k % 2 ? 0.45 : 1];
    return [reach * Math.sin(angle), -reach * Math.cos(angle)];
  }),
];
const SHIELD = [
  [
    [0, -1],
    [0.85, -0.65],
    [0.75, 0.35],
    [0, 1],
    [-0.75, 0.35],
    [-0.85, -0.65],
    [0, -1],
  ],
];

/** board.js describes a scene. */
export function paint(pen, camera, scene, cursor) {
  const {
    position,
    line = [],
    better = [],
    defences = [],
    marks: noted = [],
    pending = [],
  } = scene;
  const heat = (scene.heat ?? []).filter(([, , share]) => share >= SMALLEST_SHARE);
  // A cell's centre goes to the first of these that is on it.
  const discs = new Set([...position.cells, ...line.map(({ cell }) => cell)].map(keyOf));
  const starred = new Set([...discs, ...better.map(keyOf)]);
  const covered = new Set([
    ...starred,
    ...noted.filter(([, , label]) => label).map(([cell]) => keyOf(cell)),
  ]);
  const shielded = new Set([...covered, ...defences.map(keyOf)]);
  const labelled = new Set([...shielded, ...heat.map(keyOf)]);
  paintTiles(pen, camera, position);
  paintHeat(pen, heat, shielded);
  pen.fill(pen.hexagons(defences, TILE), "accent", TINT_OPACITY);
  pen.fill(pen.hexagons(better, TILE), "winning", TINT_OPACITY);
  if (scene.threats && !position.isOver) paintThreats(pen, position, labelled);
  paintStones(pen, position);
  paintLine(pen, line);
  paintHighlights(pen, noted);
  paintDefences(pen, defences, covered);
  paintBetter(pen, better, discs);
  paintLabels(pen, noted, starred);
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
  for (const { cell, player, number, isReply } of line) {
    const disc = pen.circles([cell], CENTRE_SIZE);
    pen.fill(disc, isReply ? "raised" : COLOURS[player]);
    pen.stroke(disc, COLOURS[player], THIN);
    pen.write(cell, number, isReply ? "ink" : "on-stone", 0.4);
  }
}

const inCorner = ([q, r], sign) => [q + CORNERS[sign][0], r + CORNERS[sign][1]];

/** The point and the size of a sign on `cell`. It leaves the centre of those `taken` readable. */
function placeOf(sign, cell, taken) {
  return taken.has(keyOf(cell)) ? [inCorner(cell, sign), CORNER_SIZE] : [cell, CENTRE_SIZE];
}

function paintBetter(pen, cells, taken) {
  for (const cell of cells) {
    const [point, size] = placeOf("star", cell, taken);
    const star = pen.figures([point], STAR, size + THIN);
    pen.fill(star, "winning");
    pen.stroke(star, "on-winning", THIN / 2);
  }
}

function paintDefences(pen, cells, taken) {
  const points = cells.map((cell) => placeOf("shield", cell, taken)[0]);
  const shields = pen.figures(points, SHIELD, MARK);
  pen.stroke(shields, "raised", THIN);
  pen.fill(shields, "accent");
}

/** A ring, or for a player a frame in their colour: X's with corners, and O's round and dashed. */
function paintHighlights(pen, noted) {
  for (const [cell, highlight] of noted.filter(([, highlight]) => highlight)) {
    const ring = highlight === "X" ? pen.hexagons([cell], INSET) : pen.circles([cell], 0.42);
    pen.stroke(ring, "raised", BOLD + THIN);
    pen.stroke(ring, { X: "x", O: "o" }[highlight] ?? "mark", BOLD, { dashed: highlight === "O" });
  }
}

function paintLabels(pen, noted, taken) {
  for (const [cell, , label] of noted.filter(([, , label]) => label)) {
    const [point, size] = placeOf("label", cell, taken);
    pen.fill(pen.circles([point], size), "mark");
    pen.write(point, label, "raised", (1.4 * size) / Math.sqrt(label.length));
  }
}

/** A click on a star plays the better turn, so the stone that it shows there is that player's. */
function paintCursor(pen, { position, onPick, picksAny, better = [], betterFor }, cursor) {
  const player = better.some((star) => sameCell(star, cursor)) ? betterFor : undefined;
  if (onPick && !picksAny && !position.objection(cursor)) {
    paintGhost(pen, cursor, player ?? position.mover);
  }
  pen.stroke(pen.hexagons([cursor], TILE), "accent", THIN);
}

function paintGhost(pen, cell, player) {
  pen.fill(pen.hexagons([cell], TILE), COLOURS[player], GHOST_OPACITY);
  pen.stroke(marks(pen, [cell], player), "on-stone", BOLD);
}

function marks(pen, cells, player, radius = MARK) {
  return player === 0 ? pen.figures(cells, CROSS, radius) : pen.circles(cells, radius);
}
