const MARK_GLYPHS = {
  contact: "◆",
  loss: "✕",
  override: "▲",
  note: "✎",
  instructor: "⚑",
  standing: "➜",
};
const MARK_NAMES = {
  contact: "new contacts",
  loss: "loss",
  override: "override",
  note: "note",
  instructor: "instructor",
  standing: "standing orders",
};
const FRAME_INTERVAL_MS = 700;

/** Broadcasts the selected turn to the replay and analysis panels. */
const seekTurn = (turn) => window.dispatchEvent(new CustomEvent("maproom-seek", { detail: turn }));

/** The review's replay panel: the map at any turn, from either side's view. */
class Replay {
  constructor(parent) {
    this.map = new MapView();
    this.turnPlayer = new TurnPlayer(this.map, () => this.showStepButtons());
    this.stepButtons = createElement("span", { className: "step-buttons" });
    this.slider = createElement("input", {
      type: "range",
      "aria-label": "Turn",
      oninput: () => seekTurn(this.frames[this.slider.value].turn),
    });
    this.play = createElement(
      "button",
      { onclick: () => this.setPlaying(!this.playbackTimer) },
      "Play",
    );
    this.title = createElement("b", { role: "status" });
    this.sides = createElement("div", { className: "tabs", role: "group", "aria-label": "View" });
    this.marks = createElement("div", { className: "marks" });
    this.orders = createElement("ul", { className: "scroll", "aria-label": "Orders", tabIndex: 0 });
    this.news = createElement("ul", { className: "scroll", "aria-label": "Seen", tabIndex: 0 });
    const createSection = (title, list) =>
      createElement("section", {}, createElement("h3", {}, title), list);
    const timeline = createElement("div", { className: "timeline" }, this.marks, this.slider);
    this.root = createElement(
      "div",
      { className: "replay" },
      createElement(
        "div",
        { className: "transport" },
        this.play,
        this.title,
        this.stepButtons,
        this.sides,
      ),
      timeline,
      this.map.root,
      createElement(
        "div",
        { className: "facts" },
        createSection("Seen in the turn before", this.news),
        createSection("Orders sent", this.orders),
      ),
    );
    parent.append(this.root);
    window.addEventListener(
      "maproom-seek",
      ({ detail }) => this.root.isConnected && this.showTurn(detail),
    );
  }

  show({ view_key, side, replays, turns }) {
    if (view_key === this.viewKey) return;
    Object.assign(this, { viewKey: view_key, replays });
    const lastIndex = Math.max(turns.length - 1, 1);
    const markButtons = turns.flatMap(({ turn, marks }, index) =>
      [...Map.groupBy(marks, ({ kind }) => kind)].map(([kind, sameKindMarks]) => {
        const title = `Turn ${turn}: ${sameKindMarks.map(({ text }) => text).join(" ")}`;
        const style = `left: ${(100 * index) / lastIndex}%`;
        return createElement(
          "button",
          { className: kind, title, "aria-label": title, style, onclick: () => seekTurn(turn) },
          MARK_GLYPHS[kind],
        );
      }),
    );
    this.marks.replaceChildren(...markButtons);
    this.slider.max = turns.length - 1;
    this.turn = turns[0].turn;
    this.showSide(side);
  }

  showSide(side) {
    this.frames = this.replays[side];
    const createTab = (name) =>
      createElement(
        "button",
        { "aria-pressed": name === side, onclick: () => this.showSide(name) },
        `As ${name} saw it`,
      );
    updateChildren(this.sides, Object.keys(this.replays).map(createTab));
    this.showTurn(this.turn);
  }

  showTurn(turn) {
    const index = this.frames.findIndex((frame) => frame.turn === turn);
    const { scene, orders, news, steps, score_text } = this.frames[index];
    const grid = scene.grid && { ...this.frames[0].scene.grid, visible: scene.grid.visible };
    this.turn = turn;
    this.slider.value = index;
    this.title.textContent = `Turn ${turn}, score ${score_text}`;
    this.map.show({ ...scene, grid }, this.viewKey, true);
    const previousFrame = this.frames[index - 1];
    const playedTurns = previousFrame
      ? [{ turn: turn - 1, steps, start_scene: previousFrame.scene }]
      : [];
    this.turnPlayer.setTurns(playedTurns, scene);
    const createItems = (lines, emptyText) =>
      (lines.length ? lines : [emptyText]).map((line) => createElement("li", {}, line));
    this.orders.replaceChildren(
      ...createItems(
        orders,
        index === this.frames.length - 1 ? "The exercise is over." : "Every unit held.",
      ),
    );
    this.news.replaceChildren(...createItems(news, "Nothing."));
  }

  showStepButtons() {
    const { turnPlayer: player } = this;
    const toggleSteps = () => {
      this.setPlaying(false);
      if (player.isStepping) player.close();
      else player.advance(1);
    };
    const createButton = (text, title, isPressed, onclick) =>
      createElement(
        "button",
        { "data-key": text, title, "aria-pressed": isPressed, onclick },
        text,
      );
    const toggleDrawing = () => player.toggleDrawing();
    updateChildren(
      this.stepButtons,
      player.steps.length > 0 && [
        createButton("Last turn", "Draw the turn before", player.isDrawn, toggleDrawing),
        createButton(
          "Steps",
          "Replay the turn before step by step",
          player.isStepping,
          toggleSteps,
        ),
      ],
    );
  }

  setPlaying(shouldPlay) {
    clearInterval(this.playbackTimer);
    const getNextFrame = () => this.frames[Number(this.slider.value) + 1];
    if (shouldPlay && !getNextFrame()) seekTurn(this.frames[0].turn);
    this.playbackTimer =
      shouldPlay &&
      setInterval(
        () =>
          getNextFrame() && this.root.isConnected
            ? seekTurn(getNextFrame().turn)
            : this.setPlaying(false),
        FRAME_INTERVAL_MS,
      );
    this.play.textContent = shouldPlay ? "Stop" : "Play";
  }
}
