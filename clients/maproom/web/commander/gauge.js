function describeGauge({ label, value, full, adverse }) {
  if (!full) return describeElement("span", { className: "gauge" }, label);
  return describeElement(
    "span",
    { className: "gauge" },
    `${label} `,
    describeElement("meter", {
      max: full,
      value,
      low: adverse ? 0 : full * 0.3,
      high: adverse ? full * 0.5 : full,
      optimum: adverse ? 0 : full,
      "aria-label": label,
    }),
    ` ${Math.round(value)}/${full}`,
  );
}
