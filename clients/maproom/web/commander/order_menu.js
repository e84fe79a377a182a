const MENU_OFFSET_PX = 14;
// The kind of a UnitAction, its key, its line in the help, and whether it acts at the cursor.
const ORDER_KEYS = [
  ["go", "g", "Go to the cursor, over as many turns as it takes", true],
  ["guard", "g", "Guard the sector at the cursor", true],
  ["click", "g", "Act at the cursor", true],
  ["move", "m", "Move towards the cursor, this turn only", true],
  ["turn", "m", "Turn the sector to the cursor", true],
  ["fire", "f", "Fire at the enemy at the cursor", true],
  ["fire-hex", "Shift+f", "Fire at the cursor's hex", true],
  ["smoke", "k", "Lay smoke at the cursor", true],
  ["support", "u", "Support the units at the cursor", true],
  ["hold", "Shift+h", "Go to the cursor, and hold there", true],
  ["hold", "h", "Hold here until cancelled"],
  ["silent", "s", "Keep silent until cancelled"],
  ["wait", "w", "Wait, this turn only"],
  ["watch", "w", "Radar on, no fire"],
  ["hide", "i", "Hide"],
  ["mount", "e", "Mount"],
  ["reload", "e", "Reload"],
  ["dismount", "Shift+e", "Dismount"],
  ["cancel", "x", "Cancel the standing orders"],
];

/** The menu of what the selection can do at a point of the map, and the key of each order. */
class OrderMenu {
  constructor(board) {
    Object.assign(this, { board, requestCount: 0 });
    this.root = createElement("div", {
      className: "order-menu",
      role: "menu",
      "aria-label": "Orders",
      tabIndex: -1,
      hidden: true,
      onkeydown: (event) => this.onKeyDown(event),
      oncontextmenu: (event) => event.preventDefault(),
    });
    this.root.addEventListener("focusout", ({ relatedTarget }) => {
      if (!this.root.contains(relatedTarget)) this.close();
    });
    for (const [kind, key, label, needsPoint] of ORDER_KEYS)
      board.commands.add({
        label,
        key,
        group: "Ordering the selection",
        isOffered: () => board.mayDecide && board.data.action_kinds.includes(kind),
        run: () => this.giveOrder(kind, needsPoint),
      });
  }

  get isOpen() {
    return !this.root.hidden;
  }

  /** Returns why the selection can take no order now, or "" if it can. */
  getBlockedReason() {
    const { board } = this;
    if (!board.mayDecide) return "Your role can watch, but not give orders.";
    if (!board.session.planId) return "No turn is open for orders.";
    return board.selectedUnits.length ? "" : "Select a unit first.";
  }

  giveOrder(kind, needsPoint) {
    const { board } = this;
    const blockedReason = this.getBlockedReason();
    if (blockedReason) return board.announce(blockedReason);
    if (needsPoint && !board.cursor) return board.announce("Move the cursor to a point first.");
    const action = { kind, units: board.selectedUnits, ...(needsPoint && this.getCursorTarget()) };
    board.session.editPlan({}, () => ({ action }));
  }

  getCursorTarget() {
    const { map } = this.board;
    const marker = map.findMarkersAtCursor().find(({ contact }) => contact);
    return { at: map.cursor, contact: marker?.contact ?? 0 };
  }

  /** Opens the menu for the cursor's point, or with only the orders that need no point. */
  async open(isAtCursor) {
    const { board } = this;
    const { map, selection, session } = board;
    this.close();
    const requestNumber = this.requestCount;
    const anchor = isAtCursor ? map.toPixels(map.cursor) : [map.width, map.height];
    const extraEntries = isAtCursor ? this.listSelectEntries() : selection.listGroupEntries();
    const blockedReason = this.getBlockedReason();
    if (blockedReason && !extraEntries.length) return board.announce(blockedReason);
    if (blockedReason) return this.show("", extraEntries, anchor);
    const target = { units: selection.units, ...(isAtCursor && this.getCursorTarget()) };
    try {
      // In the queue, so that it describes the plan that the edits before it have made.
      const { title, actions } = await session.queue.runInBackground(() =>
        board.call("DecisionService/ListActions", {
          recommendation_id: session.planId,
          selection: target,
        }),
      );
      if (requestNumber !== this.requestCount) return;
      const entries = actions.map((action) => this.createActionEntry(action));
      const availableCount = entries.filter(({ unavailableReason }) => !unavailableReason).length;
      const heading = [selection.formatNames(), title].filter(Boolean).join(": ");
      this.show(heading, entries.toSpliced(availableCount, 0, ...extraEntries), anchor);
    } catch (error) {
      if (!error.code) throw error;
      board.showError(describeCallError(error));
    }
  }

  createActionEntry({ action, label, detail, is_standing, unavailable_reason }) {
    const hasPoint = Boolean(action.at || action.position || action.contact);
    const isMatch = ([kind, , , needsPoint = false]) =>
      kind === action.kind && needsPoint === hasPoint;
    return {
      label,
      detail,
      isStanding: is_standing,
      unavailableReason: unavailable_reason,
      key: ORDER_KEYS.find(isMatch)?.[1],
      run: () => this.board.session.editPlan({}, () => ({ action })),
    };
  }

  /** Returns an entry for each own unit at the cursor: without a keyboard, there is no Shift. */
  listSelectEntries() {
    const { map, selection } = this.board;
    const markers = map.findMarkersAtCursor().filter(({ unit, faded }) => unit && !faded);
    return markers.map(({ unit, label }) => {
      const verb = selection.units.length ? "Also select" : "Select";
      return {
        label: `${selection.units.includes(unit) ? "Deselect" : verb} ${label}`,
        run: () => selection.pick([unit], { shiftKey: true }),
      };
    });
  }

  show(heading, entries, anchor) {
    const { root } = this;
    const { map } = this.board;
    this.entries = entries;
    this.items = entries.map((entry) => this.createItem(entry));
    const title = createElement("b", { role: "presentation" }, heading);
    root.replaceChildren(...(heading ? [title] : []), ...this.items);
    root.hidden = false;
    const [left, top] = this.choosePosition(anchor);
    Object.assign(root.style, { left: `${left}px`, top: `${top}px` });
    root.scrollTop = 0;
    this.previousFocus = root.getRootNode().activeElement ?? map.canvas;
    (this.items[0] ?? root).focus({ preventScroll: true });
  }

  /** Returns the menu's top left corner: beside the anchor, and over few selected units. */
  choosePosition([anchorX, anchorY]) {
    const { map, selectedUnits } = this.board;
    const { offsetWidth: width, offsetHeight: height } = this.root;
    const offsetPx = Math.max(MENU_OFFSET_PX, 0.7 * map.markerPx); // clear of the hex's symbols
    const corners = [
      [anchorX + offsetPx, anchorY - MENU_OFFSET_PX],
      [anchorX - offsetPx - width, anchorY - MENU_OFFSET_PX],
      [anchorX - MENU_OFFSET_PX, anchorY + offsetPx],
      [anchorX - MENU_OFFSET_PX, anchorY - offsetPx - height],
    ].map(([x, y]) => [clamp(x, 0, map.width - width), clamp(y, 0, map.height - height)]);
    const isSelected = ({ marker }) => selectedUnits.includes(marker.unit);
    const placements = map.layOutMarkers().filter(isSelected);
    const symbolRadiusPx = SYMBOL_HALF_SIZE * map.markerPx;
    const getCost = ([left, top]) => {
      const isHidden = ({ x, y }) =>
        Math.abs(x - left - width / 2) < width / 2 + symbolRadiusPx &&
        Math.abs(y - top - height / 2) < height / 2 + symbolRadiusPx;
      const anchorCost = isHidden({ x: anchorX, y: anchorY }) ? placements.length + 1 : 0;
      return anchorCost + placements.filter(isHidden).length;
    };
    return corners.reduce((best, corner) => (getCost(corner) < getCost(best) ? corner : best));
  }

  findEntry(key) {
    return this.entries.find((entry) => entry.key === key);
  }

  createItem(entry) {
    const { label, detail, key, isStanding, unavailableReason } = entry;
    const ownsKey = key && !unavailableReason && this.findEntry(key) === entry;
    return createElement(
      "button",
      {
        role: "menuitem",
        tabIndex: -1,
        "aria-disabled": Boolean(unavailableReason),
        onclick: () => this.choose(entry),
      },
      createElement("span", {}, label, isStanding && createElement("em", {}, " standing")),
      ownsKey && createElement("kbd", { "aria-hidden": true }, formatKey(key)),
      (unavailableReason || detail) && createElement("small", {}, unavailableReason || detail),
    );
  }

  choose({ unavailableReason, run }) {
    if (unavailableReason) return this.board.announce(unavailableReason);
    this.close();
    run();
  }

  onKeyDown(event) {
    const { items } = this;
    const key = describeKeyEvent(event);
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const entry = this.findEntry(key);
    if (step) getNextItem(items, event.target, step).focus();
    else if (key === "Home" || key === "End") items.at(key === "Home" ? 0 : -1).focus();
    else if (key === "Escape" || event.key === "Tab") this.close();
    else if (entry) this.choose(entry);
    else if (!event.repeat) return; // Enter and Space press the item, unless they are still held
    event.preventDefault();
  }

  /** Also discards the answer to a request that is in flight. */
  close() {
    this.requestCount++;
    if (!this.isOpen) return;
    const hasFocus = this.root.matches(":focus-within");
    this.root.hidden = true;
    if (hasFocus) this.previousFocus.focus({ preventScroll: true });
  }
}
