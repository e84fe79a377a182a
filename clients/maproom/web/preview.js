/** Shows a map that takes no orders: a scenario's opening, or a side's view for the instructor. */
export default function ({ data, parentElement }) {
  if (!parentElement.map) {
    parentElement.map = new MapView();
    parentElement.append(createElement("div", { className: "preview" }, parentElement.map.root));
  }
  const { map } = parentElement;
  map.root.parentElement.classList.toggle("short", Boolean(data.fog));
  map.show(data.board.scene, data.view_key, Boolean(data.fog));
}
