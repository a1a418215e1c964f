// The reading of one study: the server's view of it, the reader's decision, and the two actions, redrawing and signing.

import { perform, Refusal } from "./actions.js";
import { Decision, same } from "./decision.js";
import { clearNotices, showNotice } from "./notice.js";
import { ask, showParts } from "./server.js";
import { guard, leaveAndReturn } from "./unsaved.js";

/** It sends a "change" event whenever the view or the decision has changed. */
export class Reading extends EventTarget {
  /** The words that confirmed a signature on this page. */
  confirmation = null;

  constructor(address, view) {
    super();
    Object.assign(this, { address, view, decision: new Decision(view) });
    const kept = guard("decision", () => this.decision.unsaved && this.decision);
    if (kept) this.#restore(kept);
  }

  /** Another reader or a run has changed the study since the decision was begun. */
  get conflict() {
    return this.decision.version !== this.view.version;
  }

  /** Call a function that changes the decision, and have the server redraw whatever that has moved. */
  update(change) {
    change(this.decision);
    clearNotices();
    this.#announce();
    if (!same(this.decision.edits, this.view.edits)) perform(() => this.#redraw());
  }

  /** Sign the reader's choice, or else the proposal that is on the page at this moment. Resolves when that is over. */
  async sign() {
    const { decision, view: { proposal } } = this;
    if (decision.phase !== "open") return;
    decision.phase = "signing";
    this.#announce();
    await perform(async () => {
      await this.#redraw();
      await this.#send(decision.outcome ?? this.#stillProposed(proposal));
    });
    if (decision.phase === "signing") decision.phase = "open";
    this.#announce();
  }

  #stillProposed(proposal) {
    if (!proposal) throw new Refusal(this.view.prompt);
    if (proposal !== this.view.proposal) throw new Refusal("Not signed: your correction changed the rules’ outcome. Choose one.");
    return proposal;
  }

  async #redraw() {
    const { edits } = this.decision;
    if (same(edits, this.view.edits)) return;
    try {
      const view = await ask(`${this.address}/preview`, { edits });
      if (view.version !== this.view.version) await leaveAndReturn();
      this.#show({ ...view, edits });
    } catch (error) {
      // The decision holds no correction whose result is not on the page.
      this.decision.edits = this.view.edits;
      this.#announce();
      throw error;
    }
  }

  async #send(outcome) {
    if (this.conflict) throw new Refusal("Not signed: the study has changed. Choose between the two decisions first.");
    const { version, token, edits, note, acknowledge, warnedOf } = this.decision;
    try {
      const body = { version, blind: this.view.blind, token, edits, outcome, note, acknowledge, accepts_codes: warnedOf === note };
      const view = await ask(`${this.address}/sign`, body);
      this.decision.phase = "signed";
      this.decision = new Decision(view);
      this.#show(view);
      showNotice((this.confirmation = view.notice));
    } catch (error) {
      if (error.answer?.changed) await leaveAndReturn();
      if (error.answer?.codes) this.decision.warnedOf = note;
      if (error.answer?.field === "note") this.dispatchEvent(new Event("note"));
      throw error;
    }
  }

  #restore(kept) {
    const edits = Object.fromEntries(Object.entries(this.view.edits).map(([key, edit]) => [key, kept.edits[key] ?? edit]));
    Object.assign(this.decision, kept, { edits, phase: "open", signedEdits: this.view.edits });
    if (!this.conflict) showNotice("Your decision was kept. It is not signed yet.");
    perform(() => this.#redraw());
  }

  #show(view) {
    this.view = view;
    showParts(view.parts);
    this.#announce();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}
