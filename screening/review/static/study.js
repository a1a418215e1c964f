// The study page's keys, and its previews. The server draws, measures and judges; signing is an ordinary form.

import { Editor } from "./outlines.js";

const form = document.querySelector("#sign");
const cards = [...document.querySelectorAll(".card")];
const editors = new Map(cards.filter((card) => card.dataset.place).map((card) => [card, new Editor(card, preview)]));
let active;
let latest = 0; // Counts changes, so that a late answer is dropped.
let unsigned = Boolean(form) && form.elements.changes.value !== "{}";

function activate(card) {
  if (card !== active) editors.get(active)?.cancel();
  active = card;
  for (const each of cards) each.classList.toggle("active", each === card && editors.has(each));
}

function toggle(name, on) {
  const button = document.querySelector(`[data-action=${name}]`);
  on ??= button.ariaPressed !== "true";
  button.ariaPressed = String(on);
  document.body.classList.toggle(`${name}-${on ? "on" : "off"}`, true);
  document.body.classList.toggle(`${name}-${on ? "off" : "on"}`, false);
}

function act(action) {
  if (action === "outlines" || action === "whole") return toggle(action);
  if (!editors.has(active)) return;
  toggle("outlines", true);
  toggle("whole", false);
  if (action === "reset") editors.get(active).reset();
  else editors.get(active).begin(action);
}

/** The form holds only clicks whose result is on the page, and cannot be signed while others are on their way. */
async function preview(editor, delay) {
  const mine = ++latest;
  form.ariaBusy = "true";
  await new Promise((resolve) => setTimeout(resolve, delay));
  if (mine !== latest) return;
  const changes = JSON.parse(form.elements.changes.value);
  for (const [card, each] of editors) if (each.changed) changes[card.dataset.place] = each.clicks;
  const body = new URLSearchParams(new FormData(form));
  body.set("changes", JSON.stringify(changes));
  const { page, problem } = await ask(body);
  if (mine !== latest) return;
  if (page) {
    const followed = form.elements.outcome.value === rulesOutcome();
    for (const part of page.querySelectorAll("[data-live]")) document.getElementById(part.id).replaceWith(part);
    form.elements.changes.value = body.get("changes");
    if (followed) form.elements.outcome.value = rulesOutcome();
    unsigned = true;
  }
  for (const each of editors.values()) {
    each.changed = false;
    if (!each.busy) each.load();
  }
  if (!editor.clicking) editor.say(problem ?? "", true);
  form.ariaBusy = "false";
  describeDecision();
}

async function ask(body) {
  try {
    const answer = await fetch(form.dataset.preview, { method: "POST", body });
    const text = await answer.text();
    if (answer.ok && !answer.redirected) return { page: new DOMParser().parseFromString(text, "text/html") };
    const plain = answer.headers.get("Content-Type").startsWith("text/plain");
    return { problem: plain ? text : "Nothing was redrawn. Your login may have expired: load the page again." };
  } catch {
    return { problem: "The server does not answer." };
  }
}

function rulesOutcome() {
  return document.querySelector("#rules").dataset.outcome;
}

function describeDecision() {
  const { outcome, note } = form.elements;
  note.required = outcome.value !== rulesOutcome();
  document.querySelector("#note-label").textContent = note.required ? "Reason" : "Note";
  document.querySelector("#done").hidden = outcome.value === "no_referral";
  form.querySelector(".primary span").textContent = note.required ? "Override and sign" : "Agree and sign";
}

function press(event) {
  const key = event.key.toLowerCase();
  if (key === "enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!event.repeat) form?.requestSubmit();
  } else if (key === "escape") {
    editors.get(active)?.cancel();
    active?.focus();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("textarea, [type=search]"))) {
    const action = { d: "disc", c: "cup", r: "reset" }[key];
    const keyed = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    if (action) act(action);
    else if (key === "e") cards[(cards.indexOf(active) + 1) % cards.length]?.focus();
    else if (keyed) keyed.click();
    else return;
    event.preventDefault();
    if (keyed?.type === "radio" && form.elements.note.required) form.elements.note.focus();
  }
}

for (const card of cards) {
  card.addEventListener("focusin", () => activate(card));
  card.addEventListener("pointerdown", () => activate(card), { capture: true });
}
for (const button of document.querySelectorAll("[data-action]")) {
  button.addEventListener("click", () => act(button.dataset.action));
}
document.addEventListener("keydown", press);
window.addEventListener("beforeunload", (event) => unsigned && event.preventDefault());
if (form) {
  form.addEventListener("change", describeDecision);
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy === "true") return event.preventDefault();
    form.ariaBusy = "true";
    unsigned = false;
  });
  describeDecision();
}
(cards.find((card) => card.querySelector(".tag.refer")) ?? [...editors.keys()][0])?.focus({ preventScroll: true });
