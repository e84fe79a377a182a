const OVERLAY_KEYS = { sight: "v", radar: "v", reach: "r", engagement: "r", danger: "d", hit: "c" };

/** The board's overlays: their commands, their requests, and a panel with the title and legend. */
class OverlayPanel {
  constructor(board) {
    Object.assign(this, { board, layer: new OverlayLayer(board.map), targets: new Map() });
    this.root = createElement("section", {
      className: "map-panel overlay-panel",
      "aria-label": "Overlay",
      tabIndex: 0, // it may scroll
      hidden: true,
    });
    board.map.frame.after(this.root);
    board.on("selection", () => this.onSelection());
    board.on("cursor", () => this.followsCursor && this.refresh());
    board.on("data", () => {
      this.kindsRequest ??= this.addCommands();
      this.refresh();
    });
    darkSchemeQuery.addEventListener("change", () => this.render());
  }

  get followsCursor() {
    return this.hasOrigin && !this.pinnedPosition;
  }

  async addCommands() {
    const { board } = this;
    let kinds;
    try {
      kinds = (await board.call("OverlayService/ListOverlays", {})).overlays;
    } catch {
      this.kindsRequest = null; // the next board asks again, and reports the outage
      return;
    }
    if (!kinds.length) return;
    const addCommand = (command) => board.addCommand({ group: "Overlays", ...command });
    for (const kind of kinds)
      addCommand({
        label: kind.label,
        description: kind.description,
        key: OVERLAY_KEYS[kind.name],
        toolbar: true,
        run: () => this.selectKind(kind === this.kind ? null : kind),
        isPressed: () => kind === this.kind,
      });
    addCommand({
      label: "Pin",
      description: "Keep the overlay at this hex, or let it follow the cursor again",
      key: "p",
      run: () => this.togglePin(),
      isAvailable: () => Boolean(this.hasOrigin),
    });
    for (const [key, step, label] of [
      [",", -1, "Previous"],
      [".", 1, "Next"],
    ])
      addCommand({
        label: `${label} target`,
        description: `The overlay's ${label.toLowerCase()} target`,
        key,
        run: () => this.stepTarget(step),
        isAvailable: () => this.layer.overlay?.targets.length > 1,
      });
    board.showCommands();
    const storedName = tabStorage.get("overlay");
    this.selectKind(kinds.find(({ name }) => name === storedName) ?? null);
  }

  selectKind(kind) {
    Object.assign(this, { kind, hasOrigin: false, pinnedPosition: null, errorText: "" });
    tabStorage.set("overlay", kind?.name ?? null);
    this.layer.label = kind?.label;
    this.layer.show(null);
    this.board.emit("overlay");
    this.board.showCommands();
    this.render();
    this.refresh();
  }

  /** On a hex map, a tap on an empty hex must move the overlay, and not change its unit. */
  onSelection() {
    const [unit] = this.board.selectedUnits;
    if (unit || !this.board.map.terrain) this.unit = unit;
    this.refresh();
  }

  selectTarget(target) {
    this.targets.set(this.kind.name, target);
    this.refresh();
  }

  stepTarget(step) {
    const { targets, target } = this.layer.overlay;
    const index = targets.indexOf(this.targets.get(this.kind.name) || target);
    this.selectTarget(targets.at((index + step) % targets.length));
  }

  togglePin() {
    this.pinnedPosition = this.pinnedPosition ? null : this.layer.overlay.origin;
    this.render();
    this.refresh();
  }

  buildQuery() {
    const { board } = this;
    const { name } = this.kind;
    const hasUnit = board.selection.listLivingUnits().includes(this.unit);
    const query = { name, unit: hasUnit ? this.unit : 0, target: this.targets.get(name) ?? "" };
    const at = this.pinnedPosition ?? board.cursor;
    // Off the map, the overlay stays on the last hex.
    if (at && board.map.terrain?.describeHex(at.x, at.y)) this.position = at;
    return { ...query, at: this.position };
  }

  /** One request is in flight at a time, and the next one has the latest query. */
  async refresh() {
    this.isStale = true;
    if (this.isLoading) return;
    this.isLoading = true;
    while (this.isStale && this.kind && this.board.data?.board) {
      this.isStale = false;
      await this.loadOverlay();
    }
    this.isLoading = false;
  }

  async loadOverlay() {
    const { board, kind } = this;
    const query = this.buildQuery();
    let overlay = null;
    let errorText = "";
    try {
      const request = { query, recommendation_id: board.data.recommendation_id };
      ({ overlay } = await board.call("OverlayService/GetOverlay", request));
    } catch (error) {
      errorText = `No overlay: ${error.message}.`;
      // The target may be a track that has since been destroyed.
      if (error.message.startsWith("target:") && this.targets.delete(kind.name))
        this.isStale = true;
    }
    if (kind !== this.kind) return;
    this.errorText = errorText;
    if (overlay) this.hasOrigin = Boolean(overlay.origin);
    this.layer.show(overlay);
    this.root.dataset.query = JSON.stringify(query); // tests and benchmarks wait for it
    this.render();
  }

  render() {
    const { overlay } = this.layer;
    const { map } = this.board;
    // The panel stays while the next overlay loads, since it resizes the map.
    if (this.root.hidden && this.kind) {
      map.redraw();
      requestAnimationFrame(() => map.followAction());
    }
    this.root.hidden = !this.kind;
    if (!overlay) {
      const alert = this.errorText && describeElement("p", { role: "alert" }, this.errorText);
      return updateChildren(this.root, alert);
    }
    const describeOption = (target) =>
      describeElement("option", { value: target, selected: target === overlay.target }, target);
    const onchange = (event) => this.selectTarget(event.target.value);
    const readings = overlay.readings.map(({ text }) => text).join("; ");
    updateChildren(
      this.root,
      describeElement(
        "header",
        {},
        describeElement("b", { role: "status" }, overlay.title),
        overlay.targets.length > 1 &&
          describeElement(
            "select",
            { "aria-label": "Overlay's target", onchange },
            overlay.targets.map(describeOption),
          ),
        overlay.origin &&
          describeElement(
            "button",
            { "aria-pressed": Boolean(this.pinnedPosition), onclick: () => this.togglePin() },
            "Pin",
          ),
      ),
      describeElement("div", { className: "samples" }, this.layer.describeLegend()),
      readings && describeElement("p", {}, readings),
      describeElement("small", {}, overlay.assumptions),
    );
  }
}

registerBoardModule((board) => new OverlayPanel(board));
