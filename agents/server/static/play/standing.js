// A table's state in words. `own` is the list of seats that this browser holds.

import { counted, MARKS } from "../shared/words.js";

export function nameOf({ seats }, seat) {
  return seats[seat].name ?? (seats[seat].open ? "Open seat" : `Player ${MARKS[seat]}`);
}

export function roleOf({ seats }, seat, own) {
  if (own.includes(seat)) return "You";
  if (seats[seat].open) return "Waiting";
  return seats[seat].bot ? "Bot" : "Person";
}

export function standing(state, own) {
  return state.is_over ? result(state, own) : turn(state, own);
}

function result(state, own) {
  const { winner, ending } = state;
  if (winner === null) return `Drawn at the limit of ${counted(state.max_stones, "stone")}`;
  const who = own.length === 1 && own[0] === winner ? "You" : nameOf(state, winner);
  return `${who} won ${ending === "resignation" ? "by resignation" : "with six in a line"}`;
}

function turn(state, own) {
  const { current_player: mover, stones_left: left, seats } = state;
  const stones = `${counted(left, "stone")} left`;
  if (own.length === 1 && own[0] === mover) return `Your turn, ${stones}`;
  if (seats[mover].open) return `Waiting for someone to play ${MARKS[mover]}`;
  if (seats[mover].bot) return `${nameOf(state, mover)} is thinking`;
  return `${nameOf(state, mover)} to play, ${stones}`;
}
