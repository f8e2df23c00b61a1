// The value through a game: up is good for X, and down for O.

import { shape } from "../shared/dom.js";
import { forX } from "../shared/words.js";

const [WIDTH, HEIGHT, MARGIN] = [360, 84, 8];
const MISSED_WIN = "l5 5l-5 5l-5-5z"; // A diamond, drawn from its top.
const LOSING_TURN = "m-4 1h8v8h-8z"; // A square.

const yOf = (value) => HEIGHT / 2 - value * (HEIGHT / 2 - MARGIN);

/** `stone` is the one on the board, of `stones` in all. A click calls `onPick` with another. */
export function valueGraph({ turns, losingTurn }, stones, stone, onPick) {
  const xOf = (each) => MARGIN + (each / stones) * (WIDTH - 2 * MARGIN);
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
  const graph = shape(
    "svg",
    { class: "graph", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Value graph" },
    half("area-x", 0, points),
    half("area-o", HEIGHT / 2, points),
    shape("path", { class: "rule", d: `M0 ${yOf(0)}H${WIDTH}` }),
    shape("text", { x: MARGIN, y: 16 }, "X leads"),
    shape("text", { x: MARGIN, y: HEIGHT - MARGIN }, "O leads"),
    shape("polyline", { class: "curve", points }),
    shape("path", { class: "now", d: `M${xOf(stone)} 0V${HEIGHT}` }),
    ...turns.filter(({ escape }) => escape).map((turn) => marker(turn, MISSED_WIN)),
    ...(losingTurn ? [marker(turns[losingTurn - 1], LOSING_TURN)] : []),
  );
  graph.onpointerdown = ({ clientX }) => {
    const { left, width } = graph.getBoundingClientRect();
    const x = ((clientX - left) / width) * WIDTH;
    onPick(Math.round(((x - MARGIN) / (WIDTH - 2 * MARGIN)) * stones));
  };
  return graph;
}

/** The area between the curve and the middle, cut to the half that starts at `top`. */
function half(className, top, points) {
  const outline = [[points[0][0], yOf(0)], ...points, [points.at(-1)[0], yOf(0)]];
  const box = { y: top, width: WIDTH, height: HEIGHT / 2 };
  const viewBox = `0 ${top} ${WIDTH} ${HEIGHT / 2}`;
  return shape("svg", { ...box, viewBox }, shape("polygon", { class: className, points: outline }));
}
