const NOTE_SAVE_DELAY_MS = 700;

/**
 * The note for the verdict. It stays until a verdict has recorded it: on the server, for other tabs,
 * and in this tab's storage for what was typed since the last save or between two turns.
 */
class NoteField {
  constructor(board) {
    Object.assign(this, { session: board.session, storageKey: `draft-${board.viewKey}` });
    const { text = "", savedText = "", verdictKey } = tabStorage.get(this.storageKey) ?? {};
    Object.assign(this, { savedText, verdictKey });
    this.input = createElement("input", {
      value: text,
      placeholder: "Note for the review",
      "aria-label": "Note",
      maxLength: 1000,
      oninput: () => this.scheduleSave(),
      onblur: () => this.save(),
    });
  }

  /** Takes over another tab's note, unless this tab has typed something that is not saved yet. */
  show({ draft, last_verdict: verdict }) {
    const { input } = this;
    const verdictKey = verdict ? `${verdict.recommendation_id} ${verdict.idempotency_key}` : "";
    if (verdictKey !== this.verdictKey) {
      if (verdict?.note && input.value.startsWith(verdict.note))
        input.value = input.value.slice(verdict.note.length);
      Object.assign(this, { verdictKey, savedText: "" });
    }
    const serverText = draft?.note ?? "";
    if (input.value === this.savedText && serverText !== this.savedText) input.value = serverText;
    this.savedText = serverText;
    this.scheduleSave();
  }

  scheduleSave() {
    this.store();
    clearTimeout(this.saveTimer);
    if (this.input.value !== this.savedText)
      this.saveTimer = setTimeout(() => this.save(), NOTE_SAVE_DELAY_MS);
  }

  store() {
    const { savedText, verdictKey } = this;
    tabStorage.set(this.storageKey, { text: this.input.value, savedText, verdictKey });
  }

  /** After a failure the note stays unsaved, and the next `show` tries again. */
  save() {
    const { session } = this;
    const send = async () => {
      const request = { recommendation_id: session.planId, note: this.input.value };
      if (!session.planId || request.note === this.savedText) return;
      const { draft } = await session.socket.call("DecisionService/SaveDraft", request);
      session.data.turn.draft = draft;
      this.savedText = request.note;
      this.store();
    };
    session.queue.runInBackground(send).catch(() => {});
  }
}
