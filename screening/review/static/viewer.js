// One photograph, with zoom and pan. Every picture, outline and point is in the pixels of its stored overview.

const DISC_SHARE = 0.82; // Of the viewer's shorter side, at first.
const CLOSEST = 1 / 60; // Of the whole photograph.
export const ARROWS = { ArrowLeft: [-1, 0], ArrowUp: [0, -1], ArrowRight: [1, 0], ArrowDown: [0, 1] };

export function addShape(parent, name, attributes) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) shape.setAttribute(key, value);
  return parent.appendChild(shape);
}

/** Lay a picture over those that `parent` has. `matrix` places its pixels' centres. */
export function addPicture(parent, { source, size: [width, height], matrix }) {
  return addShape(parent, "image", { href: source, x: -0.5, y: -0.5, width, height, transform: `matrix(${matrix.join(" ")})` });
}

export function drawOutlines(parent, outlines) {
  parent.replaceChildren();
  outlines?.forEach((points, index) => addShape(parent, "polygon", { class: index ? "cup" : "disc", points: points.join(" ") }));
}

/** The square that is on show. Viewers that share one move together. It sends a "move" event. */
export class Camera extends EventTarget {
  /** `whole` and `disc` are squares, [x, y, side] about their centres; there may be no disc. */
  constructor({ whole, disc }) {
    super();
    this.whole = whole;
    this.disc = disc ? [disc[0], disc[1], disc[2] / DISC_SHARE] : whole;
    this.square = this.disc;
  }

  show([x, y, side]) {
    const [middleX, middleY] = this.whole;
    this.square = [Math.min(Math.max(x, 0), 2 * middleX), Math.min(Math.max(y, 0), 2 * middleY), side];
    this.dispatchEvent(new Event("move"));
  }

  pan(across, down) {
    const [x, y, side] = this.square;
    this.show([x + across, y + down, side]);
  }

  /** The point `about` stays where it is. */
  zoom(factor, about = this.square) {
    const [x, y, side] = this.square;
    const next = Math.min(Math.max(side / factor, CLOSEST * this.whole[2]), Math.max(this.whole[2], this.disc[2]));
    this.show([about[0] + ((x - about[0]) * next) / side, about[1] + ((y - about[1]) * next) / side, next]);
  }
}

export class Viewer {
  constructor(element, camera) {
    Object.assign(this, { element, camera });
    this.pictures = element.querySelector(".pictures");
    this.overlay = element.querySelector(".overlay");
    camera.addEventListener("move", () => this.#frame());
    element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => this.#grip(event));
    element.addEventListener("keydown", (event) => this.#press(event));
    this.#frame();
  }

  pointAt(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.overlay.getScreenCTM().inverse());
    return [x, y];
  }

  /** Lay the archive's photograph over the stored pictures, which stay if the archive is away. */
  async loadOriginal(address, layer) {
    const source = this.element.querySelector(".source");
    try {
      const response = await fetch(address, { headers: { Accept: "application/json" } });
      if (!response.ok) throw new Error((await response.json()).error);
      const { size, matrix } = JSON.parse(response.headers.get("Picture-Placement"));
      addPicture(layer, { source: URL.createObjectURL(await response.blob()), size, matrix });
      source.textContent = `Full resolution, ${size.join(" × ")}`;
    } catch (error) {
      source.textContent = `Stored picture. ${error.name === "Error" ? error.message : "The server does not answer."}`;
    }
  }

  #frame() {
    const [x, y, side] = this.camera.square;
    for (const svg of [this.pictures, this.overlay]) svg.setAttribute("viewBox", [x - side / 2, y - side / 2, side, side].join(" "));
  }

  #wheel(event) {
    event.preventDefault();
    this.camera.zoom(Math.exp(-Math.min(Math.max(event.deltaY, -120), 120) / 600), this.pointAt(event));
  }

  #grip(event) {
    if (event.button !== 0 || event.defaultPrevented) return;
    const held = this.pointAt(event);
    const drag = (moved) => this.camera.pan(...this.pointAt(moved).map((value, axis) => held[axis] - value));
    this.element.setPointerCapture(event.pointerId);
    this.element.addEventListener("pointermove", drag);
    this.element.addEventListener("lostpointercapture", () => this.element.removeEventListener("pointermove", drag), { once: true });
  }

  #press(event) {
    if (!(event.key in ARROWS) || event.target !== this.element || event.altKey) return;
    event.preventDefault();
    this.camera.pan(...ARROWS[event.key].map((step) => (step * this.camera.square[2]) / 10));
  }
}
