const NO_ADVICE = { proposals: [], differences: [], warnings: [] };
const TURN_POLL_S = 5;
const PREPARATION_POLL_S = 1;
const MIN_REFRESH_INTERVAL_MS = 150;
const RETRY_INTERVAL_MS = 1000;

const delay = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

/**
 * The page's copy of the exercise, and every change that the commander can make to it. It calls
 * `board.showBoard` for a new map, `showTurn` for any other news, and `showStatus` for the queue.
 */
class BoardSession {
  constructor(board, socket) {
    Object.assign(this, { board, socket, data: null });
    this.queue = new ActionQueue(
      () => board.showStatus(),
      () => socket.disconnect(),
    );
    this.requestedPlanId = new URL(location.href).searchParams.get("plan") ?? "";
  }

  get planId() {
    return this.data?.recommendation_id ?? "";
  }

  /** Loads the board, and then follows every change until the page is closed. */
  async watchExercise() {
    while (!this.socket.isClosed) {
      try {
        if (this.data) await this.waitForChange();
        else await this.queue.runInBackground(() => this.openBoard());
        await delay(MIN_REFRESH_INTERVAL_MS);
      } catch (error) {
        this.board.onCallError(error);
        await delay(RETRY_INTERVAL_MS);
      }
    }
  }

  /** Without an open plan in the URL, it opens the one that was last in hand in any tab. */
  async openBoard() {
    let data = await this.fetchBoard();
    const draftId = data.turn.draft?.recommendation_id;
    if (draftId && ![this.requestedPlanId, draftId].includes(data.recommendation_id)) {
      this.requestedPlanId = draftId;
      data = await this.fetchBoard();
    }
    this.applyBoard(data);
  }

  async waitForChange() {
    const { version: seen, preparation, conditions } = this.data.turn;
    const isPreparing = ["STATE_QUEUED", "STATE_RUNNING"].includes(preparation?.state);
    const wait_s = isPreparing ? PREPARATION_POLL_S : TURN_POLL_S;
    const { version } = await this.socket.call("DecisionService/GetTurnVersion", { seen, wait_s });
    // The version covers neither the clock nor the preparation, which a command can also store.
    const isPrepared = preparation?.state === "STATE_READY";
    const isCurrent = version === seen && isPrepared && !("seconds_left" in conditions);
    if (isCurrent && this.requestedPlanId === this.planId) return;
    await this.queue.runInBackground(async () => {
      // If an action has loaded a version meanwhile, the next poll compares with that one.
      if (this.data.turn.version === seen) await this.refresh();
    });
  }

  async refresh() {
    const update = await this.socket.call("GetTurnData", { plan_id: this.planId });
    if (update.board_key !== this.data.board_key || this.requestedPlanId !== this.planId) {
      const data = await this.fetchBoard();
      if (data.recommendation_id !== this.planId) this.queue.errorText = "";
      return this.applyBoard(data);
    }
    update.turn.advice ??= NO_ADVICE;
    Object.assign(this.data, update);
    this.board.showTurn();
  }

  async fetchBoard(waitsForTurn = false) {
    const grid = this.data?.board?.scene.grid;
    const data = await this.socket.call("GetBoardData", {
      plan_id: this.requestedPlanId,
      grid_hash: grid?.hash ?? "",
      waits_for_turn: waitsForTurn,
      known_turn: this.data?.board ? this.data.turn.exercise.turn : null,
    });
    const newGrid = data.board?.scene.grid;
    if (grid && newGrid?.hash === grid.hash)
      Object.assign(newGrid, { ground: grid.ground, elevation_m: grid.elevation_m });
    data.turn.advice ??= NO_ADVICE;
    return data;
  }

  applyBoard(data) {
    const isNewTurn = !this.data?.board || data.turn.exercise.turn !== this.data.turn.exercise.turn;
    if (isNewTurn || !data.recommendation_id) this.queue.discardActions();
    this.data = data;
    this.requestedPlanId = this.planId;
    const url = new URL(location.href);
    const isChosen = data.turn.draft?.recommendation_id || data.plan.based_on;
    if (isChosen && this.planId) url.searchParams.set("plan", this.planId);
    else url.searchParams.delete("plan");
    if (url.href !== location.href && !this.socket.isClosed)
      history.replaceState(history.state, "", url);
    this.board.showBoard(isNewTurn);
  }

  /** Queues `change`, which may return the id of a plan to show, and then reloads the board. */
  performAction(source, change, waitsForTurn = false) {
    this.queue.submit(source, async () => {
      try {
        this.requestedPlanId = (await change()) ?? this.planId;
      } finally {
        // After a failure too, which puts the menus back. `watchExercise` repeats a failed load.
        const data = await this.fetchBoard(waitsForTurn).catch(() => null);
        if (data) this.applyBoard(data);
      }
    });
  }

  /** `buildRequest` returns the fields of an EditPlanRequest, when its turn in the queue comes. */
  editPlan(source, buildRequest) {
    this.performAction(source, async () => {
      const request = { recommendation_id: this.planId, ...buildRequest() };
      const { recommendation } = await this.socket.call("DecisionService/EditPlan", request);
      const isChanged = recommendation.id !== request.recommendation_id;
      this.board.announce(isChanged ? recommendation.change : "That is already in the plan.");
      this.board.emit("edit");
      return recommendation.id;
    });
  }

  /** `choosePlan` returns the id of an open plan, or nothing to stay on the current one. */
  showPlan(choosePlan) {
    this.performAction({}, async () => {
      const recommendation_id = choosePlan();
      // It only tells a new tab where to open, so the plan is shown even if it fails.
      if (recommendation_id && this.board.mayDecide)
        await this.socket.call("DecisionService/SaveDraft", { recommendation_id }).catch(() => {});
      return recommendation_id || this.planId;
    });
  }

  /** The edits that were undone, the latest last. They survive a reload of the tab. */
  get redoIds() {
    const { planId, ids } = tabStorage.get("redo") ?? {};
    return planId === this.planId ? ids : [];
  }

  get canUndo() {
    return this.data.plan.source === "edit";
  }

  undo() {
    this.showPlan(() => {
      const { based_on: planId, change } = this.data.plan;
      if (!this.canUndo) return this.board.announce("There is nothing to undo.");
      tabStorage.set("redo", { planId, ids: [...this.redoIds, this.planId] });
      this.board.announce(change ? `Undone: ${change}` : "Undone.");
      return planId;
    });
  }

  redo() {
    this.showPlan(() => {
      const ids = this.redoIds;
      const planId = ids.pop();
      if (!planId) return this.board.announce("There is nothing to redo.");
      tabStorage.set("redo", { planId, ids });
      this.board.announce("Redone.");
      return planId;
    });
  }

  /** Names the plan that is on screen now, even if the queue shows another before it is sent. */
  sendVerdict(decision, note) {
    const idempotency_key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const request = { recommendation_id: this.planId, decision, note, idempotency_key };
    const submit = async () => {
      await this.socket.call("DecisionService/SubmitVerdict", request);
      this.board.emit("verdict");
    };
    this.performAction("verdict", submit, true);
  }

  /** Records the plan on screen as the commander's own, which uncovers the advice. */
  enterPlan() {
    const request = { recommendation_id: this.planId };
    this.performAction("verdict", async () => {
      const { recommendation } = await this.socket.call("DecisionService/EnterPlan", request);
      return recommendation.id;
    });
  }

  /** In a drill, makes the plan on screen the student's answer. */
  submitAnswer(note) {
    const request = { recommendation_id: this.planId, note };
    this.performAction("verdict", async () => {
      await this.socket.call("DrillService/SubmitAnswer", request);
      this.board.announce("Your answer is submitted.");
      return request.recommendation_id;
    });
  }

  /** A group without `units` is deleted. */
  saveGroup(name, units) {
    this.queue.submit({}, async () => {
      await this.socket.call("DecisionService/SaveGroup", { group: { name, units } });
      this.board.announce(`Group ${name} is ${units.length ? "saved" : "deleted"}.`);
      await this.refresh();
    });
  }
}
