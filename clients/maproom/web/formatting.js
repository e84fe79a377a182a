const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
const formatSigned = (fraction) =>
  `${Math.round(100 * fraction) < 0 ? "−" : "+"}${Math.abs(Math.round(100 * fraction))}`;
const PLAN_NAMES = {
  edit: "Your edit",
  own: "Your plan",
  none: "Hold",
  forecast: "Forecast's find",
};
const formatPlanName = (source) =>
  PLAN_NAMES[source] ?? source[0].toUpperCase() + source.slice(1).replaceAll("-", " ");
