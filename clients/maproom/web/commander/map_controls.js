const LONG_CURSOR_STEP = 5;
const CURSOR_STEP_PX = 12; // on a map without hexes

/** What the pointer and the keys do on the map: they select, move the cursor or open the menu. */
class MapControls {
  constructor(board) {
    const { map, menu, selection } = board;
    Object.assign(this, { board, map, menu, selection });
    map.canvas.role = "application";
    map.readout.ariaLive = "polite";
    Object.assign(map, {
      onClick: (_, markers, event) => this.onClick(markers, event),
      onDoubleClick: (_, markers) => this.onDoubleClick(markers),
      onMenu: () => menu.open(true),
      onBox: (markers) => this.onBox(markers),
      onCursorMove: () => board.emit("cursor"),
    });
    const dismissMenu = () => {
      this.hasDismissedMenu = menu.isOpen;
      menu.close();
    };
    map.canvas.addEventListener("pointerdown", dismissMenu, { capture: true });
    map.canvas.addEventListener("wheel", dismissMenu, { passive: true });
    // The cursor stays on the point that an open menu is about.
    map.canvas.addEventListener(
      "pointermove",
      (event) => menu.isOpen && event.stopImmediatePropagation(),
      { capture: true },
    );
    map.addLayer({ stage: "top", paint: (context) => this.paintCursor(context) });
    this.addCommands();
  }

  onClick([marker], event) {
    if (marker?.unit && !marker.faded) this.selection.pick([marker.unit], event);
    else if (!this.hasDismissedMenu && !this.menu.getBlockedReason()) this.menu.open(true);
  }

  onDoubleClick([marker]) {
    if (marker?.unit) this.selection.select(this.selection.listUnitsOfSameType([marker.unit]));
  }

  onBox(markers) {
    this.map.isBoxMode = false;
    this.selection.select(markers.map(({ unit }) => unit));
    this.board.showCommands();
  }

  stepCursor(event) {
    const { map } = this;
    if (!map.view) return;
    const stepCount = event.shiftKey ? LONG_CURSOR_STEP : 1;
    const [deltaX, deltaY] = ARROW_STEPS[event.key].map((step) => step * stepCount);
    const { x, y } = map.cursor && map.isInView(map.cursor, 0) ? map.cursor : map.view;
    if (!map.terrain) {
      const distance = CURSOR_STEP_PX / map.view.scale;
      return this.jumpTo({ x: x + deltaX * distance, y: y + deltaY * distance });
    }
    const { columns, rows } = map.terrain.grid;
    const [column, row] = findHexAt(x, y);
    const centre = getHexCentre(
      clamp(column + deltaX, 0, columns - 1),
      clamp(row + deltaY, 0, rows - 1),
    );
    this.jumpTo({ x: centre[0], y: centre[1] });
  }

  /** Moves the cursor, and pans just enough to keep it in view. */
  jumpTo(position, marker) {
    this.map.moveCursor(position, marker);
    this.map.panTo(this.map.cursor);
  }

  jumpToNextThreat(step) {
    const contacts = this.board.data.board.threats.map(({ contact }) => contact);
    if (!contacts.length) return this.board.announce("No enemy has been detected.");
    this.board.lists.selectThreat(getNextItem(contacts, this.board.lists.contact, step));
  }

  jumpToNextArea() {
    const areas = this.map.baseScene.shapes.filter(({ label, detail }) => label && detail);
    if (!areas.length) return this.board.announce("The map has no named place.");
    this.areaIndex = ((this.areaIndex ?? -1) + 1) % areas.length;
    const { points } = areas[this.areaIndex];
    this.jumpTo(points[points.length >> 1]);
  }

  /** Pressed again, it selects the next unit of a stack. */
  selectAtCursor(event) {
    const { map, selection } = this;
    const markers = map.cursor ? map.findMarkersAtCursor() : [];
    const units = markers.filter(({ unit, faded }) => unit && !faded).map(({ unit }) => unit);
    if (!units.length) return this.board.announce("None of your units is at the cursor.");
    const nextUnit = getNextItem(units.sort((a, b) => a - b), selection.units.at(-1), 1);
    selection.pick(event.shiftKey ? units : [nextUnit], event);
  }

  addCommands() {
    const { board, map, menu } = this;
    const add = (command) => board.commands.add({ group: "On the map", ...command });
    const arrowKeys = Object.keys(ARROW_STEPS);
    const zoom = (factor) => {
      const anchor = map.cursor && map.isInView(map.cursor) ? map.cursor : map.view;
      map.zoom(factor, [anchor.x, anchor.y]);
    };
    add({
      label: `Move the cursor: with Shift by ${LONG_CURSOR_STEP} steps. With Ctrl, pan.`,
      key: "ArrowUp",
      otherKeys: [...arrowKeys, ...arrowKeys.map((key) => `Shift+${key}`)],
      keyText: "Arrows",
      scope: "map",
      repeats: true,
      run: (event) => this.stepCursor(event),
    });
    add({
      label: "Select at the cursor: with Shift, add or remove",
      key: " ",
      otherKeys: ["Shift+ "],
      scope: "map",
      run: (event) => this.selectAtCursor(event),
    });
    add({
      label: "The menu of orders at the cursor",
      key: "Enter",
      otherKeys: ["ContextMenu"],
      scope: "map",
      run: () => menu.open(Boolean(map.cursor)),
    });
    add({
      label: "Cursor to the next threat: with Shift, the previous",
      key: "t",
      otherKeys: ["Shift+t"],
      run: (event) => this.jumpToNextThreat(event.shiftKey ? -1 : 1),
    });
    add({ label: "Cursor to the next named place", key: "j", run: () => this.jumpToNextArea() });
    add({
      label: "Zoom",
      key: "+",
      otherKeys: ["=", "-"],
      keyText: "+ and −",
      repeats: true,
      run: ({ key }) => zoom(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP),
    });
    const followCommand = add({
      label: "Action",
      description: "Show the action, and follow it",
      key: "z",
      run: () => map.openView(),
    });
    map.tools.append(createFromDescription(board.commands.describeButton(followCommand)));
  }

  paintCursor(context) {
    const { map } = this;
    Object.assign(context, { strokeStyle: adaptColour(HIGHLIGHT_COLOUR), lineWidth: 1.5 });
    if (map.box) {
      const [[left, top], [right, bottom]] = map.box;
      context.setLineDash([4, 3]);
      context.strokeRect(left, top, right - left, bottom - top);
    } else if (map.cursor) {
      const [x, y] = map.toPixels(map.cursor);
      context.beginPath();
      if (map.terrain) traceHex(context, [x, y], Math.max(map.view.scale, 10));
      else context.arc(x, y, 14, 0, 2 * Math.PI);
      context.stroke();
    }
  }
}
