/** A side's briefing and goals, which the user can expand and collapse. */
class BriefingPanel {
  constructor() {
    // `updateChildren` keeps a node that `createElement` did not create, and so keeps `open`.
    this.root = Object.assign(document.createElement("details"), { className: "briefing-panel" });
  }

  /** `isExpanded` is applied only when it changes, so that it does not undo the user's choice. */
  show({ text, goals }, isExpanded) {
    if (isExpanded !== this.wasExpanded) this.root.open = this.wasExpanded = isExpanded;
    this.root.hidden = !text && !goals.length;
    const goalItems = goals.map((goal) => describeElement("li", {}, goal));
    updateChildren(
      this.root,
      describeElement("summary", {}, "Briefing and goals"),
      goals.length > 0 && describeElement("ul", { "aria-label": "Goals" }, goalItems),
      text && describeElement("p", {}, text),
    );
  }
}
