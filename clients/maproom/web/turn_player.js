const STEP_INTERVAL_MS = 1600;

/** Returns a scene without the orders drawn on it, which belong to another turn than the replay. */
function removeOrderShapes(scene) {
  const isOrder = ({ unit, style }) => unit && (STYLES[style].arrow || STYLES[style].isArea);
  return { ...scene, shapes: scene.shapes.filter((shape) => !isOrder(shape)) };
}

/**
 * Shows played turns on a map: all at once over the current scene, or step by step over their own.
 * `onChange` is called when it starts or stops stepping.
 */
class TurnPlayer {
  constructor(map, onChange) {
    Object.assign(this, { map, onChange, layer: new TraceLayer(map), steps: [], index: null });
    this.isDrawn = true;
    this.root = createElement("section", {
      className: "map-panel turn-player",
      "aria-label": "Replay",
      hidden: true,
    });
    map.frame.after(this.root);
  }

  get isStepping() {
    return this.index !== null;
  }

  /**
   * `turns` are TurnReplay messages, which need their `start_scene` only for stepping. `endScene`
   * is the scene after the last. `note` is shown with the first step.
   */
  setTurns(turns, endScene, note = "") {
    this.note = note;
    this.steps = turns.flatMap(({ turn, steps, start_scene }, turnIndex) => {
      const isLastTurn = turnIndex === turns.length - 1;
      const sceneAfter = isLastTurn ? endScene : turns[turnIndex + 1].start_scene;
      return steps.map(({ title, at_end, incidents }) => ({
        turn,
        title,
        isLastTurn,
        scene: at_end ? sceneAfter : start_scene,
        incidents: incidents.map((incident) => ({ ...incident, turn })),
      }));
    });
    this.close();
  }

  toggleDrawing() {
    this.isDrawn = !this.isDrawn;
    this.close();
  }

  close() {
    const hadFocus = this.root.contains(this.root.getRootNode().activeElement);
    this.index = null;
    this.setPlaying(false);
    this.root.hidden = true;
    if (hadFocus) this.map.canvas.focus();
    if (this.map.sceneOverride) this.map.setSceneOverride(null);
    const steps = this.isDrawn ? this.steps : [];
    this.layer.show(
      steps.flatMap(({ incidents, isLastTurn }) =>
        incidents.map((incident) => ({ ...incident, isFaded: !isLastTurn })),
      ),
    );
    this.onChange();
  }

  /** Goes one step forward or back. From the current scene, back is the last step. */
  advance(direction) {
    this.setPlaying(false);
    const index = (this.index ?? (direction > 0 ? -1 : this.steps.length)) + direction;
    if (index >= this.steps.length) this.close();
    else if (this.steps.length) this.showStep(Math.max(index, 0));
  }

  setPlaying(shouldPlay) {
    clearInterval(this.timer);
    const showNextStep = () => {
      if (this.index + 1 < this.steps.length && this.root.isConnected)
        this.showStep(this.index + 1);
      else this.setPlaying(false);
    };
    this.timer = shouldPlay && setInterval(showNextStep, STEP_INTERVAL_MS);
    if (shouldPlay && this.index === this.steps.length - 1) this.showStep(0);
    else if (this.isStepping) this.render();
  }

  showStep(index) {
    const step = this.steps[index];
    this.index = index;
    // A step's scene still has the units that were destroyed in earlier steps of its turn.
    const isLoss = ({ kind }) => kind.endsWith("_LOSS");
    const earlierLosses = this.steps
      .slice(0, index)
      .filter(({ scene }) => scene === step.scene)
      .flatMap(({ incidents }) => incidents)
      .map((incident) => ({ ...incident, traces: incident.traces.filter(isLoss), isFaded: true }));
    this.map.setSceneOverride(removeOrderShapes(step.scene));
    this.layer.show([...earlierLosses, ...step.incidents]);
    this.root.hidden = false;
    this.root.dataset.step = index;
    this.render();
    requestAnimationFrame(() => this.revealIncidents(step.incidents)); // the panel resizes the map
    this.onChange();
  }

  revealIncidents(incidents) {
    const points = incidents.flatMap(({ traces }) => traces.flatMap((trace) => trace.points));
    if (points.length) this.map.revealPoints(points);
  }

  render() {
    const { index, steps } = this;
    const { turn, title, incidents } = steps[index];
    const createButton = (text, label, onclick) =>
      createElement("button", { "aria-label": label, title: label, onclick }, text);
    const createItem = ({ text, traces }) =>
      createElement("li", {}, traces.length > 0 && createTraceSample(traces[0]), text);
    const heading = `Turn ${turn}: ${title} (${index + 1} of ${steps.length})`;
    updateChildren(
      this.root,
      createElement(
        "header",
        {},
        createElement("b", { role: "status" }, heading),
        createButton("◀", "Previous step", () => this.advance(-1)),
        createButton("▶", "Next step", () => this.advance(1)),
        createElement(
          "button",
          { "aria-pressed": Boolean(this.timer), onclick: () => this.setPlaying(!this.timer) },
          "Auto",
        ),
        createButton("Close", "Close the replay", () => this.close()),
      ),
      // A key for each step, since a reused canvas would keep its old drawing.
      createElement(
        "ul",
        {
          "data-key": `${turn} ${title} ${incidents[0].text}`,
          "aria-label": "Incidents",
          tabIndex: 0,
        },
        incidents.map(createItem),
      ),
      index === 0 && this.note && createElement("small", {}, this.note),
    );
  }
}
