// What every page has.

import "./forms.js";
import "./keys.js";

// Back must not show a patient, or an old decision, from the browser's memory.
addEventListener("pageshow", (event) => event.persisted && location.reload());
