const ODDS_COLUMNS = {
  Win: "the chance of winning, with its 95% interval",
  Gain: "points over the recommended plan, on the same dice; ≈ means that they cannot be told apart",
  Lost: "units that you can expect to lose",
  Ammo: "rounds that you can expect to have at the end",
};

const formatGroupName = (group) => group.map(({ source }) => formatPlanName(source)).join(" = ");
const findGroupOdds = (odds, group) =>
  group && odds?.plans.find((entry) => entry.recommendation_id === group[0].id);
const findPlanGroup = (groups, planId) =>
  groups.find((group) => group.some(({ id }) => id === planId));
// The search's own test passes by chance now and then, so the displayed odds have to agree.
const isBetterGroup = (odds, group) =>
  group.some(({ source }) => source === "forecast") && findGroupOdds(odds, group)?.gain.value > 0;

/** The table of plans and their odds. Row elements are reused, so that no click is lost. */
class OptionsTable {
  constructor(onShow) {
    this.onShow = onShow;
    this.body = createElement("tbody");
    const header = createElement(
      "tr",
      {},
      ["Plan", ...Object.keys(ODDS_COLUMNS)].map((name) => createElement("th", {}, name)),
    );
    this.table = createElement(
      "table",
      { "aria-label": "Plans" },
      createElement("thead", {}, header),
      this.body,
    );
    this.caption = createElement("span", { role: "note", "aria-label": "About the odds" });
    const columnNotes = Object.entries(ODDS_COLUMNS).map(([name, text]) =>
      createElement("small", {}, `${name}: ${text}.`),
    );
    const details = createElement(
      "details",
      { className: "clamped" },
      createElement("summary", {}, this.caption),
      columnNotes,
    );
    this.root = createElement(
      "div",
      { className: "options" },
      createElement("div", { className: "rows" }, this.table),
      details,
    );
  }

  /** Each group holds options with identical orders, and is shown as one row. */
  show({ groups, odds, final, failure }, displayedPlanId, isAdviceHidden) {
    const displayedGroup = findPlanGroup(groups, displayedPlanId);
    const describeRow = (group, index) => {
      const [{ id }] = group;
      const button = describeElement(
        "button",
        {
          title: group.map(({ about }) => about).find(Boolean) ?? "",
          "aria-pressed": group === displayedGroup,
          onclick: () => this.onShow(id),
        },
        formatGroupName(group) + (index || isAdviceHidden ? "" : " (recommended)"),
      );
      const recommendedId = index && groups[0][0].id;
      const groupOdds = findGroupOdds(odds, group);
      const oddsCells = describeOddsCells(groupOdds, recommendedId, odds?.playouts);
      return describeElement(
        "tr",
        { "data-key": id, className: isBetterGroup(odds, group) ? "found" : "" },
        [button, ...oddsCells].map((cell) => describeElement("td", {}, cell)),
      );
    };
    updateChildren(this.body, groups.map(describeRow));
    updateChildren(
      this.caption,
      describeComparison(groups, displayedGroup, odds),
      odds &&
        `${formatCount(odds.playouts, "playout")} each${final ? "" : " so far"}. ${odds.assumptions}`,
      failure
        ? ` No further odds, because ${failure}.`
        : !odds && !isAdviceHidden && "Working out the odds…",
      isAdviceHidden &&
        "Decide first: give your orders and enter the plan. Then you see the advice and the odds.",
    );
    this.root.dataset.final = Boolean(final && odds);
  }
}

/** Returns the sentences that compare `displayedGroup` with the other groups. */
function describeComparison(groups, displayedGroup, odds) {
  const { gain, tied_with: tiedIds = [] } = findGroupOdds(odds, displayedGroup) ?? {};
  const otherGroups = groups.filter((group) => group !== displayedGroup);
  const tiedNames = otherGroups.filter(([{ id }]) => tiedIds.includes(id)).map(formatGroupName);
  const betterGroup = otherGroups.find((group) => isBetterGroup(odds, group));
  const betterName = betterGroup && formatGroupName(betterGroup);
  return [
    betterName && describeElement("b", {}, `★ The forecast found a better plan: ${betterName}. `),
    displayedGroup?.map(({ about }) => about && `${about} `).find(Boolean),
    tiedNames.length > 0 && `It cannot be told apart from ${tiedNames.join(", ")}. `,
    gain &&
      displayedGroup !== groups[0] &&
      `Its gain is ${formatSigned(gain.low)} to ${formatSigned(gain.high)} points. `,
  ];
}

/** Returns the content of each odds column. The recommended plan's row has no `recommendedId`. */
function describeOddsCells(odds, recommendedId, playoutCount) {
  if (!odds) return Object.keys(ODDS_COLUMNS).map(() => "");
  const { win, gain, losses, ammunition } = odds;
  const describeMargin = ({ value, high }, digits) => [
    value.toFixed(digits),
    playoutCount > 1 && describeElement("small", {}, `±${(high - value).toFixed(digits)}`),
  ];
  const gainContent = odds.tied_with.includes(recommendedId)
    ? "≈"
    : describeElement("b", {}, formatSigned(gain.value));
  return [
    [
      describeElement("b", {}, formatPercent(win.value)),
      describeElement("small", {}, `${Math.round(100 * win.low)}–${Math.round(100 * win.high)}`),
    ],
    recommendedId ? gainContent : "",
    describeMargin(losses, 1),
    describeMargin(ammunition, 0),
  ];
}
