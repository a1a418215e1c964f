// One action at a time. Whatever asks the server for something waits here for the actions before it.

import { showProblem } from "./notice.js";

/** An action did not happen, for a reason that its user is told. */
export class Refusal extends Error {
  constructor(message, answer = {}) {
    super(message);
    this.answer = answer;
  }
}

const waiting = [];

/** Resolves to whether the action succeeded. When one fails, those behind it are dropped: they relied on it. */
export function perform(action) {
  return new Promise((resolve) => {
    if (waiting.push({ action, resolve }) === 1) work();
  });
}

async function work() {
  document.body.dataset.busy = "";
  while (waiting.length) {
    try {
      await waiting[0].action();
      waiting.shift().resolve(true);
    } catch (error) {
      for (const { resolve } of waiting.splice(0)) resolve(false);
      showProblem(error instanceof Refusal ? error.message : "Something went wrong. Load the page again.");
      if (!(error instanceof Refusal)) reportError(error);
    }
  }
  delete document.body.dataset.busy;
}
