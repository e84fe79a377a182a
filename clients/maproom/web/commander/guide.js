// `event` is the board's event that completes a step, and `target` names the part to point out.
const GUIDE_STEPS = [
  {
    text: "Your goals are in the briefing, and the arrows on the map are your adviser's plan for this turn. Nothing is sent until you decide.",
    target: "briefing",
  },
  {
    text: "Select one of your units: click it on the map, press N, or pick a whole type under the map.",
    target: "selection",
    event: "selection",
  },
  {
    text: "Now click a point or an enemy on the map, and choose an order from the menu. A standing order lasts until it is done.",
    target: "map",
    event: "edit",
  },
  {
    text: "The list of plans shows the chance of winning with each, your edit too. Click a plan to see it, or press Undo.",
    target: "options",
  },
  {
    text: "Approve sends the plan on screen, and the next turn follows. Help lists every key and gesture.",
    target: "verdict",
  },
];

/** Leads a first-time commander through one turn. The browser remembers who has seen it. */
class Guide {
  constructor(board, userName) {
    Object.assign(this, { board, storageKey: `maproom-guide-${userName}` });
    this.root = createElement("div", { className: "guide", role: "note", "aria-label": "Guide" });
    const isNew = board.mayDecide && !localStorage.getItem(this.storageKey);
    this.showStep(isNew ? 0 : GUIDE_STEPS.length);
    // A user who is ahead of the guide is not sent back.
    for (const [index, { event }] of GUIDE_STEPS.entries())
      if (event) board.on(event, () => this.index <= index && this.showStep(index + 1));
    board.on("verdict", () => this.finish());
    board.on("data", () => {
      const { phase, exercise } = board.data.turn;
      if (phase === "PHASE_ENDED" || exercise.drill) this.showStep(Infinity);
    });
  }

  finish() {
    localStorage.setItem(this.storageKey, "done");
    this.showStep(GUIDE_STEPS.length);
  }

  showStep(index) {
    const step = GUIDE_STEPS[index];
    this.index = index;
    if (!step && this.root.matches(":focus-within")) this.board.map.canvas.focus();
    this.root.hidden = !step;
    this.board.root.dataset.guide = step?.target ?? "";
    if (!step) return;
    const isLast = index === GUIDE_STEPS.length - 1;
    const createButton = (text, onclick) => createElement("button", { onclick }, text);
    updateChildren(
      this.root,
      createElement("b", {}, `${index + 1} of ${GUIDE_STEPS.length}`),
      createElement("p", { "aria-live": "polite" }, step.text),
      isLast
        ? createButton("Done", () => this.finish())
        : [
            createButton("Next", () => this.showStep(index + 1)),
            createButton("Skip", () => this.finish()),
          ],
    );
  }
}
