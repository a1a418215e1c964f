// Forms that are saved without leaving the page: acknowledging, follow-up and diagnoses. The server redraws their part.

import { perform } from "./actions.js";
import { showNotice, showProblem } from "./notice.js";
import { ask, showParts } from "./server.js";
import { guard } from "./unsaved.js";

const IN_PLACE = "form[data-in-place]";
const touched = new Set();
const sending = new WeakSet();

function unsavedForms() {
  const forms = [...touched].filter((form) => form.isConnected);
  const fields = (form) => [...new FormData(form)];
  return forms.length ? Object.fromEntries(forms.map((form) => [form.getAttribute("action"), fields(form)])) : null;
}

function restore(kept) {
  for (const form of document.querySelectorAll(IN_PLACE)) {
    const fields = kept[form.getAttribute("action")];
    if (!fields) continue;
    for (const [name, value] of fields) form.elements[name].value = value;
    if (fields.length) touched.add(form);
    form.closest("details")?.setAttribute("open", "");
    form.querySelector("button").focus();
  }
  showProblem("Your login had expired, so that is not saved yet. Press the marked button to save it.");
}

async function send(form) {
  touched.add(form);
  sending.add(form);
  const body = new URLSearchParams(new FormData(form));
  await perform(async () => {
    const { parts, notice } = await ask(form.getAttribute("action"), body);
    touched.delete(form);
    showParts(parts);
    showNotice(notice);
  });
  sending.delete(form);
  if (!body.size) touched.delete(form);
}

document.addEventListener("input", ({ target }) => target.form?.matches(IN_PLACE) && touched.add(target.form));
// The second half of a double click may land on a button that the first has brought there.
document.addEventListener("click", (event) => event.detail > 1 && event.target.matches(`${IN_PLACE} button`) && event.preventDefault());
document.addEventListener("submit", (event) => {
  if (!event.target.matches(IN_PLACE)) return;
  event.preventDefault();
  if (!sending.has(event.target)) send(event.target);
});

const kept = guard("forms", unsavedForms);
if (kept) restore(kept);
