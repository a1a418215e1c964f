// Asking the server for JSON.

import { Refusal } from "./actions.js";
import { leaveAndReturn } from "./unsaved.js";

const PATIENCE_MS = 60_000;

/** Posts `body`, a form's fields or an object, if there is one. An expired login leads to the login page and back. */
export async function ask(address, body) {
  const headers = { Accept: "application/json", "X-CSRFToken": document.body.dataset.token };
  if (body && !(body instanceof URLSearchParams)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response, answer;
  try {
    response = await fetch(address, { method: body ? "POST" : "GET", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) });
    answer = await response.json();
  } catch {
    throw new Refusal("The server does not answer. It is safe to try again.");
  }
  if (response.status === 401) await leaveAndReturn(answer.login);
  if (!response.ok) throw new Refusal(answer.error, answer);
  return answer;
}

/** Put the server's HTML into the elements with these IDs. The keyboard's focus stays in the part that had it. */
export function showParts(parts) {
  for (const [id, html] of Object.entries(parts)) {
    const part = document.getElementById(id);
    const focused = part?.contains(document.activeElement);
    if (part) part.innerHTML = html;
    if (focused) part.querySelector("[data-focus]")?.focus({ preventScroll: true });
  }
}
