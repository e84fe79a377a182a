/** Returns a checkbox that toggles `id` in the plan's `pinned` or `forbidden` list. */
function describeConstraintCheckbox(board, constraintName, id, text, label) {
  const { session } = board;
  if (!board.canEdit || board.data.turn.conditions.advice_hidden) return "";
  const buildRequest = (checkbox) => {
    const { constraints } = board.data.plan;
    const others = constraints[constraintName].filter((other) => other !== id);
    const ids = checkbox.checked ? [...others, id] : others;
    return { constraints: { ...constraints, [constraintName]: ids } };
  };
  const checkbox = describeElement("input", {
    type: "checkbox",
    checked: board.data.plan.constraints[constraintName].includes(id),
    onchange: ({ target }) => session.editPlan(target, () => buildRequest(target)),
    "aria-label": label,
  });
  return describeElement("label", { className: text }, checkbox, text);
}

/** Each unit's order in the plan on screen, with the menus that change it. */
class OrderTable {
  constructor(board) {
    Object.assign(this, { board, unitOrder: [] });
    this.heading = createElement("h3");
    this.rows = createElement("tbody");
    this.scroller = createElement(
      "div",
      { className: "scroll" },
      createElement("table", { "aria-label": "Allocation" }, this.rows),
    );
    this.root = createElement("section", { className: "pane orders" }, this.heading, this.scroller);
  }

  get title() {
    const { shows_sent_orders, recommendation_id } = this.board.data;
    if (shows_sent_orders) return "Orders sent";
    return recommendation_id ? "Orders" : "Units";
  }

  show(data) {
    const { rows } = data.board;
    // The order is fixed once a turn, so that no row moves under the pointer during an edit.
    const orderKey = `${data.turn.exercise.turn} ${data.groups[0]?.[0].id}`;
    const isReordered = orderKey !== this.orderKey && !data.shows_sent_orders;
    const leadingUnits = isReordered ? data.priorities.map(({ unit }) => unit) : this.unitOrder;
    const rowsByUnit = new Map(rows.map((row) => [row.order.unit, row]));
    // Before the rows change, or it would force a layout.
    if (isReordered && !this.rows.matches(":focus-within")) this.scroller.scrollTop = 0;
    this.orderKey = orderKey;
    this.unitOrder = [...new Set([...leadingUnits, ...rowsByUnit.keys()])].filter((unit) =>
      rowsByUnit.has(unit),
    );
    const standingOrders = Map.groupBy(listStandingOrders(data), ({ order }) => order.unit);
    updateChildren(this.heading, this.title);
    updateChildren(
      this.rows,
      this.unitOrder.map((unit) =>
        this.describeRow(rowsByUnit.get(unit), standingOrders.get(unit) ?? []),
      ),
    );
  }

  showSelection() {
    const { selectedUnits } = this.board;
    this.rows.classList.toggle("explained", selectedUnits.length === 1);
    for (const row of this.rows.children) {
      const isSelected = selectedUnits.includes(Number(row.dataset.unit));
      row.classList.toggle("selected", isSelected);
      row.querySelector(".unit-name").ariaPressed = isSelected;
    }
  }

  revealSelection() {
    this.rows.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  getChoice(unit, controlLabel, index) {
    const { controls } = this.board.data.board.rows.find(({ order }) => order.unit === unit);
    return controls.find(({ label }) => label === controlLabel).choices[index];
  }

  describeMenu({ name, order }, { label, choices, selected }) {
    const { session, data, mayDecide } = this.board;
    const { forbidden } = data.plan.constraints;
    return describeElement(
      "select",
      {
        "aria-label": `${label} of ${name}`,
        disabled: !mayDecide,
        onchange: ({ target }) =>
          session.editPlan(target, () => ({
            orders: [this.getChoice(order.unit, label, target.selectedIndex).order],
          })),
      },
      // The server refuses a forbidden target, so the arrow keys have to skip it.
      choices.map((choice, index) =>
        describeElement(
          "option",
          { selected: index === selected, disabled: forbidden.includes(choice.order.target) },
          choice.label,
        ),
      ),
    );
  }

  describeStandingOrder(unitName, { order, state, label, detail }) {
    const action = { kind: "cancel", units: [order.unit], cancelled_kind: order.kind };
    const cancelButton = describeElement(
      "button",
      {
        "aria-label": `Cancel ${label} for ${unitName}`,
        onclick: () => this.board.session.editPlan({}, () => ({ action })),
      },
      "Cancel",
    );
    return describeElement(
      "div",
      { className: `standing${state === "STATE_BLOCKED" ? " blocked" : ""}` },
      describeElement("span", {}, describeElement("b", {}, label), detail && `: ${detail}`),
      this.board.canEdit && cancelButton,
    );
  }

  /** The meaning of each rule is displayed while only this row is selected. */
  describeRationale({ reason, rules }) {
    const meanings = this.board.data.board.rules;
    const describeRule = (rule) =>
      describeElement(
        "span",
        { className: "rule" },
        describeElement("abbr", { title: meanings[rule] }, rule),
        describeElement("span", { className: "meaning" }, ` ${meanings[rule] ?? ""}`),
      );
    return describeElement("small", {}, reason, rules.map(describeRule));
  }

  describeRow(row, standingOrders) {
    const { board } = this;
    const { order } = row;
    const hasPlan = Boolean(board.session.planId) || board.data.shows_sent_orders;
    const menus = row.controls.map((control) => this.describeMenu(row, control));
    const summary = describeElement(
      "div",
      { className: "unit" },
      describeElement("button", { className: "unit-name" }, row.name),
      row.edited && describeElement("span", { className: "edited" }, "edited"),
      describeElement("small", { className: "meaning" }, row.type),
      describeElement("small", {}, row.status),
      row.gauges.map((gauge) => describeGauge(gauge)),
    );
    const pin =
      menus.length > 0 &&
      describeConstraintCheckbox(board, "pinned", order.unit, "pin", `Pin ${row.name}`);
    // Where there are no menus, the order is still shown.
    const isOrdered = order.reason || (board.data.shows_sent_orders && order.action);
    const orderText = hasPlan && !menus.length && isOrdered && row.order_text;
    const cell = describeElement(
      "td",
      {},
      summary,
      standingOrders.map((status) => this.describeStandingOrder(row.name, status)),
      describeElement("div", { className: "menus" }, menus, pin, orderText),
      row.warning && describeElement("p", { className: "alert", role: "alert" }, row.warning),
      hasPlan && this.describeRationale(order),
      Object.entries(row.dissent).map(([adviser, text]) =>
        describeElement(
          "small",
          { className: "dissent" },
          `≠ ${formatPlanName(adviser)}: ${text}`,
        ),
      ),
    );
    const onclick = (event) => {
      if (event.target.closest("select, label, .standing button")) return;
      const isOnlySelection = haveSameUnits(board.selectedUnits, [order.unit]);
      board.selection.pickAndReveal(isOnlySelection ? [] : [order.unit], event);
    };
    const properties = { "data-key": order.unit, "data-unit": order.unit, onclick };
    return describeElement("tr", properties, cell);
  }
}
