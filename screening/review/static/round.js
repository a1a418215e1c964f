// A round through a list. Next follows the list as it was shown, whatever signing does to its order, and repeats nothing.

import { ask } from "./server.js";

const KEY = "round";

export function beginRound(query, order) {
  sessionStorage.setItem(KEY, JSON.stringify({ query, order, seen: [] }));
}

/** The query of the list that this tab last showed. */
export function roundQuery() {
  return JSON.parse(sessionStorage.getItem(KEY))?.query ?? "";
}

/** Note that a study has been opened. Returns a function that gives the address of the next. */
export function enterStudy(study) {
  const { query, order, seen } = JSON.parse(sessionStorage.getItem(KEY)) ?? { query: "", order: [], seen: [] };
  const place = order.indexOf(study);
  const round = { query, order, seen: [...new Set([...seen, study])] };
  sessionStorage.setItem(KEY, JSON.stringify(round));
  return (address) => ask(address + query, { ahead: order.slice(place + 1), seen: round.seen });
}
