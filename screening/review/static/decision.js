// A reader's unsigned decision. The form and the handles show this state and keep none of their own.

const newToken = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Decision {
  /** "open", then "signing" while the server is asked, during which nothing changes, and at last "signed". */
  phase = "open";
  /** Only the reader sets this. */
  outcome = null;
  /** By the outcome for which each was written, so that no reason is signed under another outcome. */
  notes = {};
  acknowledge = false;
  /** New with every change, so that the server can tell a repeat from a second decision. */
  token = newToken();

  /** `edits` has each photograph's points and side, as far as a reader has set them. */
  constructor({ version, edits }) {
    Object.assign(this, { version, edits, signedEdits: edits });
  }

  get note() {
    return this.notes[this.outcome] ?? "";
  }

  /** What was written for another outcome, if nothing is written for this one. */
  get noteSetAside() {
    return (!this.note && Object.values(this.notes).findLast((note) => note.trim())) || "";
  }

  get unsaved() {
    const begun = this.outcome || this.note.trim() || this.acknowledge || !same(this.edits, this.signedEdits);
    return this.phase !== "signed" && Boolean(begun);
  }

  choose(outcome) {
    const { null: unassigned, ...notes } = this.notes;
    this.change({ outcome, notes: unassigned ? { [outcome]: unassigned } : notes });
  }

  write(note) {
    this.change({ notes: { ...this.notes, [this.outcome]: note } });
  }

  edit(photograph, changes) {
    this.change({ edits: { ...this.edits, [photograph]: { ...this.edits[photograph], ...changes } } });
  }

  change(values) {
    if (this.phase === "open") Object.assign(this, values, { token: newToken() });
  }
}
