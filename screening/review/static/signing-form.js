// The form in which a reader decides. It passes their input to the decision, and shows the decision.

import { Decision } from "./decision.js";
import { isShortcut } from "./keys.js";
import { showProblem } from "./notice.js";

export function connectSigningForm(form, reading, panels) {
  const { note, acknowledge } = form.elements;
  const radios = [...form.elements.outcome];
  const part = (name) => form.querySelector(`#${name}`);
  const isOverride = ({ decision, view } = reading) => Boolean(decision.outcome && view.rules && decision.outcome !== view.rules);
  let reasonIsNext = false;

  function render() {
    const { decision, view, conflict } = reading;
    const outcome = decision.outcome ?? view.proposal;
    for (const radio of radios) {
      radio.checked = radio.value === decision.outcome;
      radio.labels[0].classList.toggle("by-rules", radio.value === view.rules);
    }
    if (note.value !== decision.note) note.value = decision.note;
    note.readOnly = decision.phase !== "open";
    acknowledge.checked = decision.acknowledge;
    acknowledge.labels[0].hidden = !outcome || outcome === "no_referral";
    part("note-label").textContent = isOverride() ? "Reason for overriding" : "Note";
    part("set-aside").hidden = !decision.noteSetAside;
    part("conflict").hidden = !conflict;
    part("sign-button").hidden = conflict;
    const verb = !outcome && view.signed ? "Sign again" : !outcome || !view.rules ? "Sign" : isOverride() ? "Override and sign" : "Agree and sign";
    const words = radios.find((radio) => radio.value === outcome)?.dataset.words;
    part("sign-words").textContent = decision.phase === "signing" ? "Signing…" : words ? `${verb}: ${words}` : verb;
  }

  function sign() {
    if (panels.outlining) return showProblem("Not signed: finish the outline first, or cancel it with Esc.");
    panels.focus(); // Out of the note, so that N goes on to the next study.
    reading.sign();
  }

  // An outcome's key leaves the focus alone, so that the last key wins. A letter straight after it begins the reason.
  function press(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      if (!event.repeat) (event.target.form?.matches("[data-in-place]") ? event.target.form : form).requestSubmit();
    } else if (reasonIsNext && isShortcut(event) && /^\p{L}$/u.test(event.key)) {
      event.stopPropagation();
      note.focus();
    }
    if (event.key !== "Shift") reasonIsNext = false;
  }

  for (const radio of radios) {
    radio.addEventListener("click", () => {
      reading.update((decision) => decision.choose(radio.value));
      reasonIsNext = isOverride() && !reading.decision.note;
    });
  }
  note.addEventListener("input", () => reading.update((decision) => decision.write(note.value)));
  acknowledge.addEventListener("change", () => reading.update((decision) => decision.change({ acknowledge: acknowledge.checked })));
  part("use-note").addEventListener("click", () => reading.update((decision) => decision.write(decision.noteSetAside)));
  part("keep-mine").addEventListener("click", () => reading.update((decision) => decision.change({ version: reading.view.version })));
  part("drop-mine").addEventListener("click", () => {
    reading.decision = new Decision(reading.view);
    location.reload();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sign();
  });
  document.addEventListener("keydown", press);
  document.addEventListener("pointerdown", () => (reasonIsNext = false));
  reading.addEventListener("note", () => note.focus());
  reading.addEventListener("change", render);
  render();
}
