const boardModules = [];

/** Registers `install(board)`, which adds layers, commands or listeners to the commander's page. */
function registerBoardModule(install) {
  boardModules.push(install);
}
