// A table's state in words. `own` is the list of seats that this browser holds.

import { counted, MARKS } from "../shared/words.js";

const WINS = {
  "six-in-a-row": "with six in a line",
  resignation: "by resignation",
  timeout: "on time",
};
const MINUTE = 60;

/** The user's one seat. They have none as a spectator, or with both at one screen. */
export const soleSeat = (own) => (own.length === 1 ? own[0] : null);

export const isBetweenBots = ({ seats }) => seats.every(({ bot }) => bot);

export const hasOpenSeat = ({ seats }) => seats.some(({ open }) => open);

export function nameOf({ seats }, seat) {
  return seats[seat].name ?? (seats[seat].open ? "Open seat" : `Player ${MARKS[seat]}`);
}

export function roleOf({ seats, winner }, seat, own) {
  if (seat === winner) return "Winner";
  if (own.includes(seat)) return "You";
  if (seats[seat].open) return "Waiting";
  return seats[seat].bot ? "Bot" : "Person";
}

export function standing(state, own) {
  return state.is_over ? result(state, own) : turn(state, own);
}

/** As `standing`, in a word or two. */
export function briefly(state, own) {
  const { winner, ending, current_player: mover } = state;
  const seat = soleSeat(own);
  if (ending === "aborted") return "No result";
  if (ending && winner === null) return "Draw";
  if (ending && seat === null) return `${MARKS[winner]} won`;
  if (ending) return winner === seat ? "You won" : "You lost";
  if (seat === null) return `${MARKS[mover]} to play`;
  return mover === seat ? "Your turn" : "Their turn";
}

export function timeControl({ seconds, increment, per_turn: perTurn }) {
  const time = seconds % MINUTE ? `${seconds} s` : `${seconds / MINUTE} min`;
  if (perTurn) return `${time} a turn`;
  return increment ? `${time} each, plus ${increment} s a turn` : `${time} each`;
}

export function clockFace(seconds) {
  const whole = Math.ceil(seconds);
  return `${Math.floor(whole / MINUTE)}:${String(whole % MINUTE).padStart(2, "0")}`;
}

function result(state, own) {
  const { winner, ending } = state;
  if (ending === "aborted") return "Stopped, with no winner";
  if (ending === "agreement") return "Drawn by agreement";
  if (winner === null) return `Drawn at the limit of ${counted(state.max_stones, "stone")}`;
  return `${soleSeat(own) === winner ? "You" : nameOf(state, winner)} won ${WINS[ending]}`;
}

function turn(state, own) {
  const { current_player: mover, stones_left: left, seats } = state;
  const stones = `${counted(left, "stone")} left`;
  if (soleSeat(own) === mover) return `Your turn, ${stones}`;
  if (seats[mover].open) return `Waiting for someone to play ${MARKS[mover]}`;
  if (seats[mover].bot) return `${nameOf(state, mover)} is thinking`;
  return `${nameOf(state, mover)} to play, ${stones}`;
}
