// Each eye's photograph from the last visit, in register with this one: beside it, or flickered over it.

import { ask } from "./server.js";
import { addPicture, addShape, drawOutlines, Viewer } from "./viewer.js";

const FLICKER_MS = 600;

/** `panels` has each photograph's element and viewer by its key. Resolves once the stored pictures are on the page. */
export async function loadLastVisit(address, panels) {
  const originals = [];
  for (const [key, visit] of Object.entries(await ask(address))) {
    const { element, viewer } = panels.get(key);
    const earlier = element.querySelector(".earlier");
    const beside = new Viewer(earlier.querySelector(".viewer"), viewer.camera);
    const transform = `matrix(${visit.matrix.join(" ")})`;
    const layer = addShape(addShape(beside.pictures, "g", { id: `earlier-${key}` }), "g", { transform });
    for (const picture of visit.pictures) addPicture(layer, picture);
    drawOutlines(addShape(beside.overlay.firstElementChild, "g", { transform }), visit.outlines);
    addShape(viewer.pictures, "use", { class: "flicker", href: `#earlier-${key}` });
    for (const label of element.querySelectorAll(".earlier-label")) label.textContent = visit.label;
    element.classList.add("has-earlier");
    originals.push(() => beside.loadOriginal(visit.original, layer));
  }
  originals.reduce((before, load) => before.then(load), Promise.resolve());
}

let timer;

export function flicker(root, on) {
  clearInterval(timer);
  root.classList.remove("showing-earlier");
  if (on) timer = setInterval(() => root.classList.toggle("showing-earlier"), FLICKER_MS);
}
