const HEALTH_POLL_MS = 10000; // each poll makes the gateway call every service

/** The line above the map: the turn and its limit, the mode, the clock, the goals and the health. */
class BoardHead {
  constructor(board) {
    this.board = board;
    this.root = createElement("div", { className: "plan-head" });
    this.clock = Object.assign(document.createElement("b"), { className: "clock", role: "timer" });
    this.health = Object.assign(document.createElement("span"), { className: "health" });
  }

  show({ turn, board, briefing, mode, score_text }) {
    const { paused, steering, seconds_left } = turn.conditions;
    const modeClass = `mode${steering.mode === "MODE_UNSPECIFIED" ? "" : " marked"}`;
    const modeText = turn.exercise.drill ? "drill" : mode;
    updateChildren(
      this.root,
      describeElement("h2", {}, `Turn ${turn.exercise.turn}`),
      describeElement("span", { className: "turn-limit" }, `of ${briefing.max_turns}`),
      describeElement(
        "span",
        { className: modeClass, role: "note", "aria-label": "Mode" },
        modeText,
      ),
      paused ? describeElement("span", { className: "mode marked" }, "paused") : this.clock,
      describeElement("span", {}, `Score ${score_text}`),
      board.objectives.map((objective) => describeGauge(objective)),
      this.health,
    );
    this.deadline = seconds_left === undefined ? null : performance.now() + 1000 * seconds_left;
    this.updateClock();
  }

  updateClock() {
    const remainingMs = this.deadline ? Math.max(this.deadline - performance.now(), 0) : 0;
    const secondsLeft = Math.ceil(remainingMs / 1000);
    const seconds = `${secondsLeft % 60}`.padStart(2, "0");
    updateChildren(this.clock, this.deadline && `${Math.floor(secondsLeft / 60)}:${seconds} left`);
    clearTimeout(this.clockTimer);
    if (remainingMs && !this.board.socket.isClosed)
      this.clockTimer = setTimeout(() => this.updateClock(), (remainingMs % 1000) + 1);
  }

  async watchHealth() {
    const { socket } = this.board;
    while (!socket.isClosed) {
      try {
        const { services } = await socket.call("GetStatus");
        const downNames = services.filter(({ healthy }) => !healthy).map(({ name }) => name);
        this.showHealth(downNames, services.length);
      } catch (error) {
        this.showHealth([error.isDisconnection ? "console" : "gateway"]);
        this.board.onCallError(error);
      }
      await delay(HEALTH_POLL_MS);
    }
  }

  showHealth(downNames, serviceCount) {
    const text = downNames.length
      ? `Down: ${downNames.join(", ")}`
      : `All ${serviceCount} services healthy`;
    this.health.classList.toggle("down", downNames.length > 0);
    if (text !== this.health.textContent) this.health.textContent = text;
  }
}
