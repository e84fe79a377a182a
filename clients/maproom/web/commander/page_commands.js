/**
 * Adds the commands that belong to no one part of the board, and returns those of the bar under the
 * map. A button whose command has nothing to do (`isUseful`) looks disabled, and says why if pressed.
 */
function addPageCommands(board) {
  const { commands, map, menu, selection, session } = board;
  const isOffered = () => board.mayDecide;
  const cancelInput = () => {
    if (!map.legend.hidden) map.toggleLegend();
    else if (map.canvas.matches(":focus") || !board.root.querySelector("input:focus, select:focus"))
      selection.select([]);
    menu.close();
    map.readout.hidden = true;
    map.canvas.focus({ preventScroll: true });
  };
  const restartGuide = () => {
    commands.help.close();
    board.guide.showStep(0);
  };
  const createGuideButton = () =>
    board.canEdit &&
    !board.data.turn.exercise.drill &&
    createElement("button", { onclick: restartGuide }, "Guide me through a turn");
  commands.add({
    label: "Deselect, or leave a field for the map",
    key: "Escape",
    group: "Selecting",
    scope: "anywhere",
    run: cancelInput,
  });
  commands.add({
    label: "Open or close the briefing and goals",
    key: "b",
    group: "The plan",
    run: () => (board.briefing.root.open = !board.briefing.root.open),
  });
  const barCommands = [
    {
      label: "Box",
      description: "The next drag selects the units in a box",
      isPressed: () => map.isBoxMode,
      run: () => {
        map.isBoxMode = !map.isBoxMode;
        board.showCommands();
      },
    },
    {
      label: "Order…",
      description: "The orders that need no point on the map, and saved groups",
      isOffered,
      isUseful: () => !menu.getBlockedReason(),
      run: () => menu.open(false),
    },
    {
      label: "Undo",
      key: "Ctrl+z",
      isOffered,
      isUseful: () => session.canUndo,
      run: () => session.undo(),
    },
    {
      label: "Redo",
      key: "Ctrl+y",
      otherKeys: ["Ctrl+Shift+z"],
      isOffered,
      isUseful: () => session.redoIds.length > 0,
      run: () => session.redo(),
    },
    { label: "Help", key: "?", run: () => commands.openHelp(createGuideButton()) },
  ];
  return barCommands.map((command) => commands.add({ group: "The plan", ...command }));
}
