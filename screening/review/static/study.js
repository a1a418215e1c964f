// The study's page. The server draws, measures and judges; the page holds only the unsigned decision.

import { perform } from "./actions.js";
import { showOnNextPage } from "./notice.js";
import { Panels } from "./panels.js";
import { Reading } from "./reading.js";
import { enterStudy, roundQuery } from "./round.js";
import { connectSigningForm } from "./signing-form.js";

const root = document.querySelector("#study");
const form = document.querySelector("#sign");
const next = document.querySelector("#next");
const reading = new Reading(root.dataset.address, JSON.parse(root.dataset.view));
const panels = new Panels(root, reading);
const findNext = enterStudy(Number(root.dataset.id));

document.querySelector("#to-list").search = roundQuery();
if (form) connectSigningForm(form, reading, panels);

next.addEventListener("click", () =>
  perform(async () => {
    const { address, notice } = await findNext(next.dataset.address);
    const notices = [reading.confirmation && `Previous patient: ${reading.confirmation}`, notice].filter(Boolean);
    if (notices.length) showOnNextPage(notices.join(" "));
    location.assign(address);
  }),
);
