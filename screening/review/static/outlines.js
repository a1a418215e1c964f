// Correcting one photograph's outlines by the four extreme points of its disc and of its cup.

import { addShape, ARROWS } from "./viewer.js";

const STRUCTURES = ["disc", "cup"];
const SIDES = ["left", "top", "right", "bottom"];
const HANDLE_PIXELS = 7;
const KEY_STEP = 1 / 250; // Of the square on show.

/** Leftmost, topmost, rightmost, lowest. */
function extremes(points) {
  const least = (value) => points.reduce((best, point) => (value(point) < value(best) ? point : best));
  return [least(([x]) => x), least(([, y]) => y), least(([x]) => -x), least(([, y]) => -y)];
}

export class OutlineEditor {
  /** Points that are being clicked or dragged, by structure. They join the decision when they are complete. */
  #pending = null;
  /** The structures that are still to be clicked. */
  #toClick = [];
  #outlines = null;
  #edit = {};

  /** `onEdit` is given new points by structure. */
  constructor(viewer, onEdit) {
    Object.assign(this, { viewer, onEdit });
    const group = addShape(viewer.overlay, "g", { class: "handles" });
    this.handles = STRUCTURES.flatMap((structure) => SIDES.map((side, index) => {
      const label = `The ${structure}’s ${side} point. Arrow keys move it.`;
      const circle = addShape(group, "circle", { class: structure, tabindex: 0, role: "button", "aria-label": label });
      circle.addEventListener("pointerdown", (event) => this.#drag(event, structure, index));
      circle.addEventListener("keydown", (event) => this.#nudge(event, structure, index));
      return { circle, structure, index };
    }));
    viewer.overlay.addEventListener("pointerdown", (event) => this.#click(event));
    viewer.camera.addEventListener("move", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(viewer.element);
  }

  get busy() {
    return this.#pending !== null;
  }

  show(outlines, edit) {
    this.#outlines = outlines;
    this.#edit = edit;
    this.#draw();
  }

  /** Take the next four clicks. A photograph without outlines needs both structures. */
  begin(structure) {
    this.#toClick = this.#outlines ? [structure] : [...STRUCTURES];
    this.#pending = Object.fromEntries(this.#toClick.map((name) => [name, []]));
    this.#draw();
  }

  cancel() {
    this.#pending = null;
    this.#toClick = [];
    this.#draw();
  }

  #points(structure) {
    if (this.#pending?.[structure] || this.#toClick.length) return this.#pending[structure] ?? [];
    return this.#edit[structure] ?? (this.#outlines ? extremes(this.#outlines[STRUCTURES.indexOf(structure)]) : []);
  }

  #moved(structure, index, point) {
    return { [structure]: this.#points(structure).with(index, point) };
  }

  #commit(points) {
    this.cancel();
    this.onEdit(points);
  }

  #draw() {
    const { element, camera } = this.viewer;
    const radius = (HANDLE_PIXELS * camera.square[2]) / (Math.min(element.clientWidth, element.clientHeight) || 1);
    for (const { circle, structure, index } of this.handles) {
      const point = this.#points(structure)[index];
      circle.classList.toggle("absent", !point);
      circle.classList.toggle("placed", Boolean(this.#pending?.[structure] ?? this.#edit[structure]));
      if (point) for (const [name, value] of [["cx", point[0]], ["cy", point[1]], ["r", radius]]) circle.setAttribute(name, value);
    }
    const [next] = this.#toClick;
    const hint = next ? `Click the ${next}’s top, bottom, left and right, in any order. Esc cancels.` : "";
    if (element.querySelector(".hint").textContent !== hint) element.querySelector(".hint").textContent = hint;
    element.classList.toggle("clicking", Boolean(next));
  }

  #click(event) {
    if (!this.#toClick.length || event.button !== 0) return;
    event.preventDefault();
    if (this.#pending[this.#toClick[0]].push(this.viewer.pointAt(event)) === SIDES.length) this.#toClick.shift();
    if (this.#toClick.length) this.#draw();
    else this.#commit(Object.fromEntries(Object.entries(this.#pending).map(([name, points]) => [name, inOrder(points)])));
  }

  #drag(event, structure, index) {
    if (this.busy || event.button !== 0) return;
    event.preventDefault();
    const [circle, from, grip] = [event.target, this.#points(structure)[index], this.viewer.pointAt(event)];
    const move = (moved) => {
      if (!this.busy && Math.hypot(moved.clientX - event.clientX, moved.clientY - event.clientY) < 2) return;
      this.#pending = this.#moved(structure, index, this.viewer.pointAt(moved).map((value, axis) => from[axis] + value - grip[axis]));
      this.#draw();
    };
    const release = () => {
      circle.removeEventListener("pointermove", move);
      if (this.busy) this.#commit(this.#pending);
    };
    circle.focus({ preventScroll: true, focusVisible: false });
    circle.setPointerCapture(event.pointerId);
    circle.addEventListener("pointermove", move);
    circle.addEventListener("lostpointercapture", release, { once: true });
  }

  #nudge(event, structure, index) {
    if (!(event.key in ARROWS) || this.busy || event.altKey) return;
    event.preventDefault();
    const step = this.viewer.camera.square[2] * KEY_STEP * (event.shiftKey ? 6 : 1);
    this.#commit(this.#moved(structure, index, this.#points(structure)[index].map((value, axis) => value + step * ARROWS[event.key][axis])));
  }
}

/** Four clicks in the order of the handles, where each is the extreme on one side. */
function inOrder(points) {
  const ordered = extremes(points);
  return new Set(ordered).size === points.length ? ordered : points;
}
