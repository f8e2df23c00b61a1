// How cells, counts, values and results are put into words.

export const MARKS = ["X", "O"];

export const NAME_KEYS = ["playercross", "playercircle"];

export const written = (cells) => cells.map(([q, r]) => `(${q}, ${r})`).join(" ");

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const forX = (value, player) => (player === 0 ? value : -value);

export function signed(value) {
  const digits = Math.abs(value).toFixed(2);
  return Number(digits) === 0 ? digits : `${value < 0 ? "−" : "+"}${digits}`;
}

export function pairing(game) {
  const [first, second] = NAME_KEYS.map((key, player) => game.metadata?.[key] ?? MARKS[player]);
  return `${first} vs ${second}`;
}

export function outcome(game) {
  const result = game.winner === null ? "no winner" : `${MARKS[game.winner]} won`;
  return `${result}, ${counted(game.moves.length, "move")}`;
}

/** Whose turn it is in a position, or how it ended. */
export function situation({ winner, isOver, mover, stonesLeft }) {
  if (winner !== null) return `${MARKS[winner]} has six in a line`;
  if (isOver) return "Drawn at the stone limit";
  return `${MARKS[mover]} to place ${counted(stonesLeft, "stone")}`;
}
