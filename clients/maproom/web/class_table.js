/**
 * Draws a class's table. It is updated in place, so that a link keeps the focus while clocks run.
 * The first cell of each of `data.rows` links to its `href`.
 */
export default function ({ data, parentElement }) {
  const table =
    parentElement.querySelector("table") ??
    parentElement.appendChild(
      createElement("table", { className: "listing", "aria-label": "The class now" }),
    );
  const titles = data.header.map((title) => createElement("th", { scope: "col" }, title));
  const rows = data.rows.map(({ id, href, cells: [name, ...cells] }) =>
    createElement(
      "tr",
      { "data-key": id },
      createElement("td", {}, createElement("a", { href }, name)),
      cells.map((cell) => createElement("td", {}, cell)),
    ),
  );
  updateChildren(
    table,
    createElement("thead", {}, createElement("tr", {}, titles)),
    createElement("tbody", {}, rows),
  );
}
