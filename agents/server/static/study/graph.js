// The value through a game: up is good for X, and down for O.

import { shape } from "../shared/dom.js";
import { forX } from "../shared/words.js";

const [WIDTH, HEIGHT, MARGIN] = [360, 84, 8];
const MISSED_WIN = "l5 5l-5 5l-5-5z"; // A diamond, drawn from its top.
const LOSING_TURN = "m-4 1h8v8h-8z"; // A square.

const yOf = (value) => HEIGHT / 2 - value * (HEIGHT / 2 - MARGIN);

/** `stone` is how many of the reviewed game's moves are on the board. */
export function valueGraph({ game, turns, losingTurn }, stone) {
  const xOf = (each) => MARGIN + (each / game.moves.length) * (WIDTH - 2 * MARGIN);
  const pointAfter = (turn) => [
    xOf(turn.stone + turn.cells.length),
    yOf(forX(turn.value_after, turn.player)),
  ];
  const start = turns.length ? forX(turns[0].value, turns[0].player) : 0;
  const points = [[xOf(0), yOf(start)], ...turns.map(pointAfter)];
  const marker = (turn, figure) => {
    const [x, y] = pointAfter(turn);
    return shape("path", { class: "marker", d: `M${x} ${y - 5}${figure}` });
  };
  return shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
    half("area-x", 0, points),
    half("area-o", HEIGHT / 2, points),
    shape("path", { class: "rule", d: `M0 ${yOf(0)}H${WIDTH}` }),
    shape("text", { x: MARGIN, y: 16 }, "X leads"),
    shape("text", { x: MARGIN, y: HEIGHT - MARGIN }, "O leads"),
    shape("polyline", { class: "curve", points }),
    shape("path", { class: "now", d: `M${xOf(stone)} 0V${HEIGHT}` }),
    ...turns.filter(({ word }) => word === "missed win").map((turn) => marker(turn, MISSED_WIN)),
    ...(losingTurn ? [marker(turns[losingTurn - 1], LOSING_TURN)] : []),
  );
}

/** The number of moves, of `stones` in all, at which a click on the graph points. */
export function stoneAt({ clientX, currentTarget }, stones) {
  const { left, width } = currentTarget.getBoundingClientRect();
  const share = (((clientX - left) / width) * WIDTH - MARGIN) / (WIDTH - 2 * MARGIN);
  return Math.round(Math.min(Math.max(share, 0), 1) * stones);
}

/** The area between the curve and the middle, cut to the half that starts at `top`. */
function half(className, top, points) {
  const outline = [[points[0][0], yOf(0)], ...points, [points.at(-1)[0], yOf(0)]];
  const box = { y: top, width: WIDTH, height: HEIGHT / 2 };
  const viewBox = `0 ${top} ${WIDTH} ${HEIGHT / 2}`;
  return shape("svg", { ...box, viewBox }, shape("polygon", { class: className, points: outline }));
}
