// After a new plan is drawn, its buttons stay disabled for this long, so that a click meant for the
// previous plan cannot approve it.
const ENABLE_DELAY_MS = 500;

/** The verdict and its note, the plans with their odds, and the notices of the turn. */
class PlanPanel {
  constructor(board) {
    const { session } = board;
    Object.assign(this, { board, session, note: new NoteField(board) });
    const sendVerdict = (decision) => session.sendVerdict(decision, this.note.input.value);
    this.approve = this.createVerdictButton("Approve", "Send the plan on screen", () =>
      sendVerdict("DECISION_APPROVE"),
    );
    this.reject = this.createVerdictButton("Reject", "Every unit holds this turn", () =>
      sendVerdict("DECISION_REJECT"),
    );
    this.enter = this.createVerdictButton(
      "Enter my plan",
      "Record this plan as yours, and see the advice",
      () => session.enterPlan(),
    );
    this.answer = this.createVerdictButton(
      "Submit answer",
      "Hand in the plan on screen, in place of any earlier answer",
      () => session.submitAnswer(this.note.input.value),
    );
    this.approve.className = this.enter.className = this.answer.className = "approve";
    this.actions = createElement(
      "div",
      { className: "actions" },
      this.note.input,
      this.reject,
      this.approve,
      this.enter,
      this.answer,
    );
    this.options = new OptionsTable((planId) => session.showPlan(() => planId));
    this.oddsFeed = new OddsFeed(session, () => this.showOdds());
    this.notes = createElement("div", {
      className: "notes",
      role: "group",
      "aria-label": "Notices",
      tabIndex: 0,
    });
    this.root = createElement(
      "section",
      { className: "plan" },
      this.actions,
      this.options.root,
      this.notes,
    );
    this.addCommands();
  }

  /** The button uses `aria-disabled`, because `disabled` would remove its focus every turn. */
  createVerdictButton(text, title, send) {
    let pressedPlanId; // undefined for a click with no press, as assistive software sends
    const onPress = () => (pressedPlanId = this.canSendVerdict ? this.planId : null);
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      if (event.repeat) event.preventDefault();
      else onPress();
    };
    const onclick = ({ detail: clickCount }) => {
      const isCurrent = pressedPlanId === undefined || pressedPlanId === this.planId;
      pressedPlanId = undefined;
      if (clickCount < 2 && isCurrent && this.canSendVerdict) send();
      else if (!this.planId) this.board.announce("No turn is open for a verdict.");
      else this.board.announce("The plan has just changed. Look at it, and then decide.");
    };
    return createElement(
      "button",
      { title, ariaDisabled: true, onpointerdown: onPress, onkeydown, onclick },
      text,
    );
  }

  get canSendVerdict() {
    return Boolean(this.planId && this.hasDelayElapsed && !this.session.queue.isBusy);
  }

  addCommands() {
    const { board } = this;
    const add = (command) => board.commands.add({ group: "The plan", ...command });
    const isOffered = () => board.mayDecide;
    add({
      label: "Approve the plan on screen, or enter it as your own",
      key: "Ctrl+Enter",
      scope: "anywhere",
      isOffered,
      run: () => [this.answer, this.enter, this.approve].find(({ hidden }) => !hidden)?.click(),
    });
    add({
      label: "Write the note. Tab then leads to Reject.",
      key: "q",
      isOffered,
      run: () => this.note.input.focus(),
    });
    add({
      label: "Show the next plan",
      key: "o",
      isAvailable: () => Boolean(this.planId),
      run: () => this.session.showPlan(() => this.findNextPlanId()),
    });
  }

  findNextPlanId() {
    const { groups } = this.session.data;
    return getNextItem(groups, findPlanGroup(groups, this.session.planId), 1)?.[0].id;
  }

  show({ turn, recommendation_id: planId }) {
    if (planId !== this.planId) {
      Object.assign(this, { planId, hasDelayElapsed: false });
      clearTimeout(this.enableTimer);
      this.enableTimer = setTimeout(() => {
        this.hasDelayElapsed = true;
        this.updateButtons();
      }, ENABLE_DELAY_MS);
    }
    this.isAdviceHidden = turn.conditions.advice_hidden;
    Object.assign(this.root.dataset, { plan: planId, turn: turn.exercise.turn });
    if (this.board.mayDecide) this.note.show(turn);
    this.showActions(turn);
    this.options.root.hidden = !planId || Boolean(turn.exercise.drill);
    this.showOdds();
    this.oddsFeed.poll();
  }

  showActions({ phase, exercise, drill_closed }) {
    const focused = this.actions.querySelector(":focus");
    const isDrill = Boolean(exercise.drill);
    this.approve.hidden = this.reject.hidden = this.isAdviceHidden;
    this.note.input.hidden = this.isAdviceHidden && !isDrill;
    this.note.input.placeholder = isDrill ? "Your reasons" : "Note for the review";
    this.enter.hidden = !this.isAdviceHidden || isDrill;
    this.answer.hidden = !isDrill;
    this.actions.hidden = phase === "PHASE_ENDED" || drill_closed || !this.board.mayDecide;
    if (focused?.hidden) (this.isAdviceHidden ? this.enter : this.note.input).focus();
  }

  showStatus() {
    const notes = describePlanNotes(this.session.data, this.session.queue.errorText);
    updateChildren(this.notes, notes);
    this.notes.hidden = !this.notes.children.length;
    if (this.session.queue.errorText) this.notes.scrollTop = 0;
    this.updateButtons();
  }

  updateButtons() {
    for (const button of [this.approve, this.reject, this.enter, this.answer])
      button.ariaDisabled = !this.canSendVerdict;
  }

  showOdds() {
    const { groups } = this.session.data;
    this.options.show({ ...this.oddsFeed.getOdds(), groups }, this.planId, this.isAdviceHidden);
  }
}
