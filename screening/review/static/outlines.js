// The eight handles on one photograph: four extreme points each for disc and cup, in the enlargement's pixels.

const STRUCTURES = ["disc", "cup"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowUp: [0, -1], ArrowRight: [1, 0], ArrowDown: [0, 1] };

/** Leftmost, topmost, rightmost, lowest. */
function extremes(points) {
  const least = (value) => points.reduce((best, point) => (value(point) < value(best) ? point : best));
  return [least(([x]) => x), least(([, y]) => y), least(([x]) => -x), least(([, y]) => -y)];
}

export class Editor {
  /** `onChange` is called with a delay in milliseconds, within which more is likely to change. */
  constructor(card, onChange) {
    this.card = card;
    this.onChange = onChange;
    this.svg = card.querySelector("svg");
    this.handles = STRUCTURES.map((name) => [...card.querySelectorAll(`.handles .${name}`)]);
    this.clicking = null;
    this.dragging = false;
    this.changed = false;
    this.load();
    this.handles.forEach((handles, structure) => handles.forEach((handle, place) => this.listen(handle, structure, place)));
    this.svg.addEventListener("pointerdown", (event) => this.clicking && event.button === 0 && this.click(event));
  }

  get busy() {
    return this.dragging || this.clicking !== null;
  }

  /** Take the clicks that the outlines on the page were drawn from. */
  load() {
    this.clicks = JSON.parse(this.card.querySelector(".outlines").dataset.clicks);
    this.draw();
  }

  /** The reader's own, or else the outline's. */
  points(structure) {
    const polygon = this.card.querySelector(`polygon.${STRUCTURES[structure]}`);
    return this.clicks[structure] ?? extremes([...polygon.points].map(({ x, y }) => [x, y]));
  }

  draw() {
    this.handles.forEach((handles, structure) => {
      const fresh = this.clicking?.structure === structure;
      const points = fresh ? this.clicking.points : this.clicking ? [] : this.points(structure);
      handles.forEach((handle, place) => {
        handle.classList.toggle("absent", !points[place]);
        handle.classList.toggle("moved", fresh || this.clicks[structure] !== null);
        if (points[place]) {
          handle.setAttribute("cx", points[place][0]);
          handle.setAttribute("cy", points[place][1]);
        }
      });
    });
    this.card.classList.toggle("clicking", this.clicking !== null);
  }

  say(text, isError = false) {
    const hint = this.card.querySelector(".hint");
    hint.textContent = text;
    hint.classList.toggle("error", isError);
  }

  begin(name) {
    this.clicking = { structure: STRUCTURES.indexOf(name), points: [] };
    this.say(`Click the ${name}’s top, bottom, left and right, in any order. Esc cancels.`);
    this.draw();
  }

  cancel() {
    this.clicking = null;
    this.say("");
    this.draw();
  }

  reset() {
    this.clicks = [null, null];
    this.cancel();
    this.submit(0);
  }

  click(event) {
    const { structure, points } = this.clicking;
    points.push(this.pointAt(event));
    if (points.length < 4) return this.draw();
    this.clicks[structure] = points;
    this.cancel();
    this.submit(0);
  }

  listen(handle, structure, place) {
    let grip;
    handle.addEventListener("pointerdown", (event) => {
      if (this.clicking || event.button !== 0) return;
      handle.setPointerCapture(event.pointerId);
      grip = { pointer: this.pointAt(event), point: this.points(structure)[place] };
    });
    handle.addEventListener("pointermove", (event) => {
      const shift = grip && this.pointAt(event).map((value, axis) => value - grip.pointer[axis]);
      if (!shift || !(this.dragging ||= Math.hypot(...shift) > 1)) return;
      this.move(structure, place, grip.point, shift);
    });
    handle.addEventListener("lostpointercapture", () => {
      const moved = this.dragging;
      grip = undefined;
      this.dragging = false;
      if (moved) this.submit(0);
    });
    handle.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow || this.clicking || event.altKey) return;
      event.preventDefault();
      this.move(structure, place, this.points(structure)[place], arrow.map((step) => step * (event.shiftKey ? 6 : 1)));
      this.submit(150);
    });
  }

  move(structure, place, from, shift) {
    const { width, height } = this.svg.viewBox.baseVal;
    const to = [width, height].map((length, axis) => Math.min(Math.max(from[axis] + shift[axis], 0), length - 1));
    this.clicks[structure] = this.points(structure).map((point, index) => (index === place ? to : point));
    this.draw();
  }

  pointAt(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  submit(delay) {
    this.changed = true;
    this.onChange(this, delay);
  }
}
