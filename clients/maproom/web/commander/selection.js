const GROUP_DIGITS = [..."123456789"];

const haveSameUnits = (a, b) => a.length === b.length && a.every((unit) => b.includes(unit));

/** Returns the item after `current`, or before it if `step` is -1, going round at the ends. */
function getNextItem(items, current, step) {
  const index = items.indexOf(current);
  return items.at(index < 0 ? Math.min(step, 0) : (index + step) % items.length);
}

/** The selected units, and the bar under the map that selects them by type or by saved group. */
class UnitSelection {
  constructor(board) {
    Object.assign(this, { board, units: tabStorage.get(`units-${board.viewKey}`) ?? [] });
    this.chips = createElement("div", {
      className: "chips",
      role: "group",
      "aria-label": "Select",
    });
    this.addCommands();
  }

  /** Returns the rows of the units that can take an order, passengers included. */
  listLivingRows() {
    const { rows, scene } = this.board.data.board;
    const drawnUnits = scene.markers.filter(({ faded }) => !faded).map(({ unit }) => unit);
    return rows.filter(({ controls, order }) => controls.length || drawnUnits.includes(order.unit));
  }

  listLivingUnits(isIncluded = () => true) {
    return this.listLivingRows()
      .filter(isIncluded)
      .map(({ order }) => order.unit);
  }

  listUnitsOfSameType(units) {
    const rows = this.listLivingRows().filter(({ order }) => units.includes(order.unit));
    return this.listLivingUnits((row) => rows.some(({ type }) => type === row.type));
  }

  formatNames() {
    const rows = this.board.data.board.rows.filter(({ order }) => this.units.includes(order.unit));
    return rows.length > 2 ? `${rows.length} units` : rows.map(({ name }) => name).join(" and ");
  }

  select(units) {
    const livingUnits = this.listLivingUnits();
    const selectedUnits = [...new Set(units)].filter((unit) => livingUnits.includes(unit));
    if (haveSameUnits(selectedUnits, this.units)) return;
    this.units = selectedUnits;
    tabStorage.set(`units-${this.board.viewKey}`, this.units);
    this.board.showSelection();
  }

  /** Selects `units`. With Shift or Ctrl it adds them, or removes them if all are selected. */
  pick(units, { shiftKey, ctrlKey, metaKey } = {}) {
    if (!(shiftKey || ctrlKey || metaKey)) return this.select(units);
    const others = this.units.filter((unit) => !units.includes(unit));
    const areAllSelected = units.every((unit) => this.units.includes(unit));
    this.select(areAllSelected ? others : [...others, ...units]);
  }

  /** Like `pick`, for units that were chosen outside the map, and so may be out of view. */
  pickAndReveal(units, modifiers) {
    this.pick(units, modifiers);
    const { map } = this.board;
    const points = map.scene.markers.filter(({ unit }) => units.includes(unit)).map(({ at }) => at);
    if (!points.length) return;
    map.revealPoints(points);
    map.moveCursor(points[0]);
  }

  selectNextUnit(step) {
    const livingUnits = this.listLivingUnits();
    const units = this.board.orders.unitOrder.filter((unit) => livingUnits.includes(unit));
    if (units.length) this.pickAndReveal([getNextItem(units, this.units.at(-1), step)]);
    this.board.announce(this.units.length ? `${this.formatNames()} is selected.` : "No unit is left.");
  }

  selectGroup(name) {
    const group = this.board.data.turn.groups.find((entry) => entry.name === name);
    if (group) this.pickAndReveal(group.units);
    else this.board.announce(`There is no group ${name}. Shift+${name} saves the selection as it.`);
  }

  /** Without a `name`, it takes the first digit that is free. */
  saveGroup(name) {
    const { board } = this;
    const names = board.data.turn.groups.map((group) => group.name);
    const groupName = name ?? GROUP_DIGITS.find((digit) => !names.includes(digit));
    if (!this.units.length) board.announce("Select the group's units first.");
    else if (!groupName) board.announce("Groups 1 to 9 are all in use. Delete or replace one.");
    else board.session.saveGroup(groupName, this.units);
  }

  addCommands() {
    const { board } = this;
    const add = (command) => board.commands.add({ group: "Selecting", ...command });
    const getDigit = (event) => event.code.at(-1);
    add({ label: "Next unit", key: "n", repeats: true, run: () => this.selectNextUnit(1) });
    add({ label: "Previous unit", key: "Shift+n", run: () => this.selectNextUnit(-1) });
    add({ label: "All units", key: "a", run: () => this.select(this.listLivingUnits()) });
    add({
      label: "All units of the selected types",
      key: "Shift+a",
      isAvailable: () => this.units.length > 0,
      run: () => this.select(this.listUnitsOfSameType(this.units)),
    });
    add({
      label: "A saved group",
      key: "1",
      otherKeys: GROUP_DIGITS,
      keyText: "1 to 9",
      run: (event) => this.selectGroup(getDigit(event)),
    });
    add({
      label: "Save the selection as that group",
      key: "Shift+1",
      otherKeys: GROUP_DIGITS.map((digit) => `Shift+${digit}`),
      keyText: "Shift+1 to 9",
      isOffered: () => board.mayDecide,
      run: (event) => this.saveGroup(getDigit(event)),
    });
  }

  /** Returns the entries of the selection's menu that save it as a group, or delete that group. */
  listGroupEntries() {
    const { board } = this;
    const group = this.listGroups().find(({ units }) => haveSameUnits(units, this.units));
    const entry = group
      ? { label: `Delete group ${group.name}`, run: () => board.session.saveGroup(group.name, []) }
      : { label: "Save as a group", run: () => this.saveGroup() };
    return board.mayDecide && this.units.length ? [entry] : [];
  }

  listGroups() {
    return this.board.data.turn.groups.map(({ name, units }) => ({
      name,
      units: this.listLivingUnits(({ order }) => units.includes(order.unit)),
    }));
  }

  showChips() {
    const types = [...Map.groupBy(this.listLivingRows(), ({ type }) => type)];
    const chips = [
      ...this.listGroups().map(({ name, units }) => [`Group ${name}`, units]),
      ["All", this.listLivingUnits()],
      ...(types.length > 1 ? types : []).map(([type, rows]) => [
        type,
        rows.map(({ order }) => order.unit),
      ]),
    ];
    const describeChip = ([name, units]) => {
      const isSelected = haveSameUnits(units, this.units);
      return describeElement(
        "button",
        {
          "data-key": name,
          "aria-pressed": isSelected,
          onclick: (event) => (isSelected ? this.select([]) : this.pickAndReveal(units, event)),
        },
        `${name} `,
        describeElement("small", {}, `(${units.length})`),
      );
    };
    updateChildren(this.chips, chips.filter(([, units]) => units.length).map(describeChip));
  }
}
