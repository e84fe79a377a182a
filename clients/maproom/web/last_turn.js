/** Draws the turns since the last verdict on the board's map, and replays them on request. */
class LastTurns {
  constructor(board) {
    this.board = board;
    this.player = new TurnPlayer(board.map, () => board.showCommands());
    this.player.isDrawn = tabStorage.get("last-turn-drawn") ?? true;
    board.on("turn", () => {
      this.scenesRequest = null;
      this.showTurns(board.data.last_turns);
    });
    // Orders and overlays belong on the current map.
    for (const eventName of ["selection", "edit", "overlay"])
      board.on(eventName, () => this.player.isStepping && this.player.close());
    const addCommand = (command) => board.addCommand({ group: "Last turn", ...command });
    addCommand({
      label: "Last turn",
      description: "Draw what happened since your last verdict",
      key: "l",
      toolbar: true,
      run: () => this.toggleDrawing(),
      isPressed: () => this.player.isDrawn,
    });
    addCommand({
      label: "Replay",
      description: "Replay what happened since your last verdict, step by step",
      toolbar: true,
      run: () => (this.player.isStepping ? this.player.close() : this.advance(1)),
      isPressed: () => this.player.isStepping,
    });
    for (const [key, direction, label] of [
      ["]", 1, "Next step"],
      ["[", -1, "Previous step"],
    ])
      addCommand({
        label,
        description: `${label} of the replay`,
        key,
        run: () => this.advance(direction),
      });
  }

  toggleDrawing() {
    this.player.toggleDrawing();
    tabStorage.set("last-turn-drawn", this.player.isDrawn);
  }

  /** `response` is a GetLastTurnsResponse. */
  showTurns(response) {
    const omittedCount = response.omitted_turn_count;
    const note = omittedCount ? `Earlier turns (${omittedCount}) are only in the news.` : "";
    this.player.setTurns(response.turns, this.board.data.board.scene, note);
    this.shownResponse = response;
  }

  /** The scenes are most of a response, so they are loaded only for stepping. */
  async advance(direction) {
    this.scenesRequest ??= this.board.call("OverlayService/GetLastTurns", { scenes: true });
    const request = this.scenesRequest;
    let response;
    try {
      response = await request;
    } catch (error) {
      this.scenesRequest = null;
      return this.board.showError(`No replay: ${error.message}.`);
    }
    if (request !== this.scenesRequest) return; // the turn has changed
    if (response !== this.shownResponse) this.showTurns(response);
    if (this.player.steps.length) this.player.advance(direction);
    else this.board.showError("There is nothing to replay: your side has observed no change.");
  }
}

registerBoardModule((board) => new LastTurns(board));
