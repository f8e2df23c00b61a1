// A run's totals as cards, and each of its main metrics as a chart over the iterations.

import { element, shape, span } from "../shared/dom.js";

const [WIDTH, HEIGHT] = [320, 150];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, WIDTH - 4, 10, HEIGHT - 22];

const figure = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
}).format;

const CHARTS = {
  policy_loss: "Policy loss",
  value_loss: "Value loss",
  loss: "Total loss",
  elo: "Rating (Elo)",
  elo_blend: "Blend (the run's own scale)",
  positions_per_second: "Positions a second",
  game_length: "Stones in a game",
};
const FIGURES = {
  iteration: ["Iteration", figure],
  total_seconds: ["Time trained", duration],
  cpu_seconds: ["CPU time", duration],
  total_games: ["Games", figure],
  total_positions: ["Positions", figure],
};

export const figures = (latest) =>
  measured(FIGURES, latest).map(([name, how]) => card(...how, latest[name]));

export const charts = (latest, curves) =>
  measured(CHARTS, latest).map(([name, title]) => chart(title, curves[name], latest[name]));

const measured = (metrics, latest) => Object.entries(metrics).filter(([name]) => name in latest);

function card(title, format, value) {
  const parts = [element("dt", { className: "faint" }, title), element("dd", {}, format(value))];
  return element("div", { className: "card" }, ...parts);
}

function duration(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** `points` are `[iteration, value]`, and `latest` is the last value measured. */
function chart(title, points, latest) {
  const [[first, last], [low, high]] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const xOf = scale(first, last, LEFT, RIGHT);
  const yOf = scale(low, high, BOTTOM, TOP);
  const levels = [...new Set([low, (low + high) / 2, high])].flatMap((value) => [
    shape("path", { class: "rule", d: `M${LEFT} ${yOf(value)}H${RIGHT}` }),
    shape("text", { x: LEFT - 6, y: yOf(value) + 4, "text-anchor": "end" }, figure(value)),
  ]);
  const label = `${title}, from ${figure(points[0][1])} to ${figure(latest)}`;
  const drawn = points.map(([x, y]) => [xOf(x), yOf(y)]);
  const [cx, cy] = drawn.at(-1);
  const picture = shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    ...levels,
    shape("text", { x: LEFT, y: HEIGHT - 4 }, figure(first)),
    shape("text", { x: RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, `iteration ${figure(last)}`),
    shape("polyline", { class: "curve", points: drawn }),
    shape("circle", { class: "latest", cx, cy, r: 3 }),
  );
  const caption = element(
    "figcaption",
    {},
    span("faint", title),
    element("strong", {}, figure(latest)),
  );
  return element("figure", { className: "card chart" }, caption, picture);
}

function scale(low, high, start, end) {
  return (value) => start + (end - start) * (high > low ? (value - low) / (high - low) : 0.5);
}
