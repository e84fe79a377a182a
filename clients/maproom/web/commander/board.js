const REMOVAL_POLL_MS = 1000;
const ANNOUNCEMENT_MS = 5000;
// The page around the board has to show these, by signing the user out or by naming the cause.
const ACCESS_ERROR_CODES = ["UNAUTHENTICATED", "PERMISSION_DENIED", "NOT_FOUND"];

/**
 * The commander's page: it lays out the parts, and passes the session's data to them. A module from
 * `registerBoardModule` uses `call`, `on`, `addCommand`, `map`, `data`, `selectedUnits` and `cursor`.
 */
class Board {
  constructor(parent, { token, exercise, side, user_name, may_decide }) {
    Object.assign(this, { viewKey: `${exercise}${side}`, mayDecide: may_decide });
    this.events = new EventTarget();
    // Streamlit cannot see that a field in a shadow root has the focus, and would treat letters as
    // shortcuts.
    const onkeydown = (event) => event.stopPropagation();
    this.root = createElement("div", { className: "board", tabIndex: -1, onkeydown });
    this.socket = new BoardSocket({ token, exercise, side });
    this.session = new BoardSession(this, this.socket);
    this.map = new CommanderMap();
    this.commands = new CommandRegistry(this);
    this.selection = new UnitSelection(this);
    this.menu = new OrderMenu(this);
    this.mapControls = new MapControls(this);
    this.head = new BoardHead(this);
    this.plan = new PlanPanel(this);
    this.briefing = new BriefingPanel();
    this.orders = new OrderTable(this);
    this.lists = new SideLists(this);
    this.guide = new Guide(this, user_name);
    this.focusKeeper = new FocusKeeper(this.root, this.map.canvas);
    this.announcement = createElement("div", { className: "announcement", "aria-live": "polite" });
    this.barButtons = createElement("div", { className: "bar-buttons" });
    this.map.frame.append(this.commands.toolbar, this.announcement, this.menu.root);
    this.map.root.append(
      createElement("div", { className: "selection-bar" }, this.selection.chips, this.barButtons),
    );
    this.map.root.prepend(this.guide.root);
    this.barCommands = addPageCommands(this);
    for (const install of boardModules) install(this);
    this.map.addLayer(new StandingOrderLayer(this));
    parent.append(this.root);
    this.start();
  }

  start() {
    const onKeyDown = (event) => {
      const [target] = event.composedPath();
      const isOnBoard = target.contains(this.root.getRootNode().host) || this.root.contains(target);
      if (!this.data?.board || !isOnBoard || !this.commands.handleKey(event)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("keydown", onKeyDown, { capture: true });
    const timer = setInterval(() => {
      if (this.root.isConnected) return;
      clearInterval(timer);
      removeEventListener("keydown", onKeyDown, { capture: true });
      this.socket.close();
    }, REMOVAL_POLL_MS);
    this.session.watchExercise();
    this.head.watchHealth();
  }

  get data() {
    return this.session.data;
  }

  get selectedUnits() {
    return this.selection.units;
  }

  get cursor() {
    return this.map.cursor ?? null;
  }

  get canEdit() {
    return this.mayDecide && Boolean(this.session.planId);
  }

  /** Calls an RPC on this exercise, such as "DecisionService/GetOdds". */
  call(method, request) {
    return this.socket.call(method, request);
  }

  /** The events are "turn", "data", "selection", "cursor", "edit" and "verdict". */
  on(eventName, callback) {
    this.events.addEventListener(eventName, () => callback());
  }

  emit(eventName) {
    this.events.dispatchEvent(new Event(eventName));
  }

  addCommand(command) {
    return this.commands.add(command);
  }

  /** Shows a passing message over the map. */
  announce(text) {
    this.announcement.textContent = text;
    clearTimeout(this.announcementTimer);
    this.announcementTimer = setTimeout(
      () => (this.announcement.textContent = ""),
      ANNOUNCEMENT_MS,
    );
  }

  /** Shows `text` as an alert, until the next action. */
  showError(text) {
    this.session.queue.errorText = text;
    this.showStatus();
  }

  onCallError(error) {
    if (!error.code) reportError(error);
    else if (ACCESS_ERROR_CODES.includes(error.code)) this.rerunPage();
    else if (!this.data) this.root.replaceChildren(`Waiting, because ${error.message}.`);
  }

  showBoard(isNewTurn) {
    const { data, map, root } = this;
    if (!data.board) return this.showTurn();
    if (isNewTurn || !this.session.planId) this.menu.close();
    const isFirstBoard = !root.contains(map.root);
    const { head, plan, briefing, orders, lists } = this;
    if (isFirstBoard)
      root.replaceChildren(
        ...[head.root, map.root, plan.root, lists.tabs, orders.root],
        createElement("div", { className: "side-lists" }, briefing.root, lists.panes),
        this.commands.help,
      );
    map.show(data.board.scene, this.viewKey, true);
    const targets = data.board.rows.map((row) => row.order.target);
    map.setHighlights({ targets, units: this.selectedUnits });
    if (isNewTurn) {
      map.followAction();
      map.readout.hidden = true; // until the cursor moves: by touch, nothing else would remove it
    }
    this.focusKeeper.preserve(() => {
      orders.show(data);
      lists.show(data);
      this.session.queue.restoreInputs();
      orders.showSelection();
      this.showTurn();
    });
    if (this.session.planId) this.selection.select(this.selectedUnits); // without those just lost
    if (isFirstBoard && document.activeElement === document.body)
      map.canvas.focus({ preventScroll: true });
    if (isNewTurn) this.emit("turn");
    this.emit("data");
  }

  showTurn() {
    const { data } = this;
    if (data.header_key !== this.headerKey) this.rerunPage();
    if (!data.board) return this.root.replaceChildren(`Waiting for ${data.turn.waiting_for}…`);
    this.head.show(data);
    this.briefing.show(data.briefing, !data.turn.last_verdict);
    this.plan.show(data);
    this.selection.showChips();
    this.showStatus();
  }

  showStatus() {
    if (!this.data?.board) return;
    this.plan.showStatus();
    this.showCommands();
  }

  showSelection() {
    this.menu.close();
    this.map.setHighlights({ units: this.selectedUnits });
    this.orders.showSelection();
    this.orders.revealSelection();
    this.selection.showChips();
    this.showCommands();
    this.emit("selection");
  }

  showCommands() {
    if (!this.data?.board) return;
    const { commands } = this;
    const offered = commands.listOffered().filter((command) => this.barCommands.includes(command));
    commands.showToolbar();
    updateChildren(
      this.barButtons,
      offered.map((command) => commands.describeButton(command, command.isUseful?.())),
    );
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (parentElement.board?.socket.isClosed) parentElement.board.root.remove();
  if (!parentElement.board?.root.parentNode) parentElement.board = new Board(parentElement, data);
  Object.assign(parentElement.board, {
    headerKey: data.header_key,
    rerunPage: () => setTriggerValue("rerun", Math.random()),
  });
}
