// A study's photographs: a panel for each, of which one is active, and the tools that act on them.

import { perform } from "./actions.js";
import { flicker, loadLastVisit } from "./last-visit.js";
import { OutlineEditor } from "./outlines.js";
import { addPicture, Camera, drawOutlines, Viewer } from "./viewer.js";

const ZOOM_STEP = 1.4;

export class Panels {
  /** By the photograph's key. Only one with pictures has a viewer, and only one that may be corrected an editor. */
  #panels = new Map();
  #active = null;
  #hasLastVisit = false;

  constructor(root, reading) {
    Object.assign(this, { root, reading });
    for (const element of root.querySelectorAll("[data-photograph]")) this.#add(element);
    for (const button of root.querySelectorAll("[data-tool]")) button.addEventListener("click", () => this.#use(button.dataset.tool));
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.#escape());
    reading.addEventListener("change", () => this.#render());
    this.#render();
    const viewable = this.#viewable();
    this.#activate(viewable.find(({ element }) => element.querySelector(".tag.refer")) ?? viewable[0]);
    if (document.activeElement === document.body) this.focus();
    this.#loadOriginals(viewable);
  }

  get outlining() {
    return Boolean(this.#active?.editor?.busy);
  }

  focus() {
    document.activeElement.blur();
    this.#active?.viewer.element.focus({ preventScroll: true });
  }

  #add(element) {
    const key = element.dataset.photograph;
    const edit = (changes) => this.reading.update((decision) => decision.edit(key, changes));
    const panel = { key, element, edit, side: element.querySelector("select") };
    if (element.dataset.scene) {
      const scene = JSON.parse(element.dataset.scene);
      panel.viewer = new Viewer(element.querySelector(".viewer"), new Camera(scene));
      panel.original = scene.original;
      for (const picture of scene.pictures) addPicture(panel.viewer.pictures.firstElementChild, picture);
      if (panel.side) panel.editor = new OutlineEditor(panel.viewer, edit);
      element.addEventListener("focusin", () => this.#activate(panel));
      element.addEventListener("pointerdown", () => this.#activate(panel), { capture: true });
    }
    panel.side?.addEventListener("change", () => {
      edit({ side: panel.side.value || null });
      panel.viewer.element.focus();
    });
    this.#panels.set(key, panel);
  }

  async #loadOriginals(panels) {
    for (const { viewer, original } of panels) await viewer.loadOriginal(original, viewer.pictures.firstElementChild);
  }

  #viewable() {
    return this.reading.view.order.map((key) => this.#panels.get(key)).filter((panel) => panel.viewer);
  }

  #render() {
    const { view, decision } = this.reading;
    this.root.classList.toggle("blind", view.blind);
    for (const { key, element, viewer, editor, side } of this.#panels.values()) {
      element.hidden = !view.order.includes(key);
      element.style.order = view.order.indexOf(key);
      if (!viewer) continue;
      const photograph = view.photographs[key];
      drawOutlines(viewer.overlay.querySelector(".outlines"), photograph.outlines);
      editor?.show(photograph.outlines, decision.edits[key]);
      if (side) side.value = decision.edits[key].side ?? "";
    }
  }

  #activate(panel) {
    if (panel !== this.#active) this.#active?.editor?.cancel();
    this.#active = panel;
    for (const each of this.#panels.values()) each.element.classList.toggle("active", each === panel);
  }

  #escape() {
    this.#active?.editor?.cancel();
    this.focus();
  }

  /** Switch a way of showing the photographs on or off, and return whether it is on. */
  #toggle(tool, on) {
    const button = this.root.querySelector(`[data-tool=${tool}]`);
    if (!button) return false;
    button.ariaPressed = String((on ??= button.ariaPressed !== "true"));
    return this.root.classList.toggle(`with-${tool}`, on);
  }

  #use(tool) {
    const viewable = this.#viewable();
    const active = this.#active;
    switch (tool) {
      case "whole": {
        const whole = this.#toggle(tool);
        return viewable.forEach(({ viewer: { camera } }) => camera.show(whole ? camera.whole : camera.disc));
      }
      case "zoom-in":
      case "zoom-out":
        return active.viewer.camera.zoom(tool === "zoom-in" ? ZOOM_STEP : 1 / ZOOM_STEP);
      case "other":
        this.#activate(viewable[(viewable.indexOf(active) + 1) % viewable.length]);
        return this.#active.viewer.element.focus();
      case "beside":
      case "flicker":
        return this.#compare(tool);
      case "disc":
      case "cup":
        this.#toggle("outlines", true);
        flicker(this.root, this.#toggle("flicker", false));
        return active.editor?.begin(tool);
      case "reset":
        active.editor?.cancel();
        return active.editor && active.edit({ disc: null, cup: null });
      case "swap":
        return this.#swapSides();
      default:
        return this.#toggle(tool);
    }
  }

  #compare(tool) {
    perform(async () => {
      if (!this.#hasLastVisit) await loadLastVisit(`${this.reading.address}/last-visit`, this.#panels);
      this.#hasLastVisit = true;
      const on = this.#toggle(tool);
      this.#toggle(tool === "flicker" ? "beside" : "flicker", false);
      flicker(this.root, on && tool === "flicker");
    });
  }

  #swapSides() {
    this.reading.update((decision) => {
      for (const [key, edit] of Object.entries(decision.edits)) {
        const { labelled } = this.reading.view.photographs[key];
        const side = { R: "L", L: "R" }[edit.side ?? labelled];
        if (side) decision.edit(key, { side: side === labelled ? null : side });
      }
    });
  }
}
