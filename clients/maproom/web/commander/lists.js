const MAX_THREAT_ROWS = 100;

const describeEmptyItem = (text) => describeElement("li", { className: "none" }, text);

/** The threats and the news. In a narrow window they share a column with the orders, as tabs. */
class SideLists {
  constructor(board) {
    Object.assign(this, { board, contact: 0, paneName: "orders" });
    const createList = (tag, className, label) =>
      createElement(tag, { className, "aria-label": label, tabIndex: 0 });
    this.threats = createList("ol", "scroll", "Threats");
    this.news = createList("ul", "scroll news", "Last turn");
    this.threatPane = createElement("section", { className: "pane threats" });
    this.newsPane = createElement(
      "section",
      { className: "pane events" },
      createElement("h3", {}, "Since your last verdict"),
      this.news,
    );
    this.panes = [this.threatPane, this.newsPane];
    this.tabs = createElement("div", { className: "tabs", role: "group", "aria-label": "Lists" });
  }

  show(data) {
    this.showThreats(data);
    const { turn, board } = data;
    const verdict = turn.last_verdict;
    const kind = verdict?.kind === "KIND_REJECTED" ? "rejection, a hold," : "command";
    const applied = turn.last_outcome?.status === "STATUS_APPLIED";
    const getName = (unit) => board.rows.find(({ order }) => order.unit === unit)?.name;
    const news = [
      ...(applied ? [`Turn ${verdict.command.turn}: your ${kind} was applied.`] : []),
      ...board.news,
      ...listStandingOrders(data, true).map(
        ({ order, label, detail }) => `${getName(order.unit)}, ${label}: ${detail}`,
      ),
    ];
    const items = news.map((line) => describeElement("li", {}, line));
    updateChildren(this.news, items.length ? items : describeEmptyItem("Nothing yet."));
    this.newsCount = news.length - applied;
    this.showPane(this.paneName);
  }

  showPane(paneName) {
    const { board } = this;
    this.paneName = board.root.dataset.pane = paneName;
    const tabs = [
      ["orders", board.orders.title, 0],
      ["threats", "Threats", board.data.board.threats.length],
      ["events", "News", this.newsCount],
    ];
    const describeTab = ([name, label, count]) =>
      describeElement(
        "button",
        { "data-key": name, "aria-pressed": name === paneName, onclick: () => this.showPane(name) },
        count ? `${label} (${count})` : label,
      );
    updateChildren(this.tabs, tabs.map(describeTab));
  }

  showThreats({ board, turn }) {
    const indicators = turn.advice.ranking?.indicators ?? [];
    const legend = indicators.map((name, index) =>
      describeElement("span", {}, describeElement("i", { className: `part part-${index}` }), name),
    );
    const rows = board.threats
      .slice(0, MAX_THREAT_ROWS)
      .map((threat, index) => this.describeThreatRow(threat, index + 1, indicators));
    const omittedCount = board.threats.length - rows.length;
    updateChildren(
      this.threats,
      rows,
      omittedCount > 0 && describeEmptyItem(`and ${omittedCount} lesser threats`),
      !rows.length && describeEmptyItem("No enemy has been detected."),
    );
    const title = indicators.length ? "Threats, worst first" : "Contacts";
    updateChildren(
      this.threatPane,
      describeElement("h3", {}, `${title} (${board.threats.length})`),
      describeElement("div", { className: "key" }, legend),
      this.threats,
    );
  }

  /** Moves the map's cursor to a contact, and lists the figures behind its bar. */
  selectThreat(contact) {
    const { map, mapControls, data } = this.board;
    this.contact = contact;
    map.setHighlights({ contact });
    const marker = map.scene.markers.find((candidate) => candidate.contact === contact);
    if (marker) mapControls.jumpTo(marker.at, marker);
    this.showThreats(data);
    this.threats.querySelector('[aria-pressed="true"]')?.scrollIntoView({ block: "nearest" });
  }

  describeThreatRow({ contact, label, detail, contributions, engaged_by }, rank, indicators) {
    const { board } = this;
    const isSelected = contact === this.contact;
    const figures = contributions.map((share, index) => `${indicators[index]} ${share.toFixed(2)}`);
    const parts = contributions.map((share, index) =>
      describeElement("i", { className: `part part-${index}`, style: `width: ${100 * share}%` }),
    );
    return describeElement(
      "li",
      {
        "data-key": contact,
        value: rank, // Chromium keeps an item's automatic number when the item is moved
        onpointerenter: () => board.map.setHighlights({ contact }),
        onpointerleave: () => board.map.setHighlights({ contact: this.contact }),
        onclick: ({ target }) => target.closest("label") || this.selectThreat(contact),
      },
      describeElement("button", { className: "unit-name", "aria-pressed": isSelected }, label),
      engaged_by.length > 0 &&
        describeElement("span", { className: "engaged" }, `← ${engaged_by.join(", ")}`),
      describeElement("div", { className: "parts" }, parts),
      describeConstraintCheckbox(board, "forbidden", contact, "forbid", `Forbid ${label}`),
      describeElement("small", {}, detail),
      isSelected && describeElement("small", {}, figures.join(", ")),
    );
  }
}
