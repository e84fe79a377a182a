const RESULT_LABELS = { win: "You won", draw: "A draw", loss: "You lost" };

/** Returns a paragraph that shows only its first lines until it is opened. */
const describeClampedText = (key, ...content) =>
  describeElement(
    "details",
    { className: "clamped", "data-key": key },
    describeElement("summary", {}, describeElement("span", {}, content)),
  );

/** Returns the alerts, status, briefings and rationale that are shown above the order table. */
function describePlanNotes(data, errorText) {
  const { turn, plan, result, score_text, shows_sent_orders } = data;
  const describeAlert = (text) => describeElement("p", { className: "alert", role: "alert" }, text);
  const { advice } = turn;
  const model = advice.proposals.find((proposal) => proposal.adviser === "model");
  const differenceCount = advice.differences.length;
  const comparison = differenceCount
    ? `The expert and the model differ on ${formatCount(differenceCount, "unit")}, marked ≠.`
    : "The expert and the model agree.";
  return [
    errorText && describeAlert(errorText),
    plan.omissions.length > 0 && describeAlert(plan.omissions.join(" ")),
    turn.exercise.drill && describeElement("p", { role: "status" }, describeDrillState(data)),
    ...advice.warnings.map(describeAlert),
    ...turn.notices.map(describeAlert),
    model?.unfamiliar.length > 0 &&
      describeAlert(
        `The model was not trained on situations like this: ${model.unfamiliar.join("; ")}.`,
      ),
    turn.waiting_for &&
      describeElement("p", { role: "status" }, `Waiting for ${turn.waiting_for}…`),
    shows_sent_orders &&
      describeElement("p", {}, "The map and the list show the orders that you sent."),
    turn.phase === "PHASE_ENDED" &&
      describeElement(
        "h2",
        { className: `result ${result}`, "aria-live": "polite" },
        `${RESULT_LABELS[result]}, ${score_text}`,
      ),
    turn.exercise.end_text && describeElement("p", { className: "end" }, turn.exercise.end_text),
    turn.phase === "PHASE_ENDED" &&
      describeElement(
        "p",
        {},
        turn.sealed
          ? "The review opens when the whole class has finished. "
          : !turn.exercise.simulator && `Seed ${turn.seed}. `,
        `Check the record with: maproom verify ${turn.exercise.id}`,
      ),
    ...turn.skipped_turns.map(({ text }) => describeElement("p", { className: "skipped" }, text)),
    turn.conditions.briefings.length > 0 &&
      describeElement(
        "p",
        { className: "briefing", role: "note", "aria-label": "From the instructor" },
        turn.conditions.briefings
          .toReversed()
          .map((text) => `Instructor: ${text}`)
          .join("\n"),
      ),
    advice.why &&
      describeClampedText(
        "why",
        advice.why,
        advice.proposals.length > 1 && ` ${comparison}`,
        model && ` Model: ${model.model_name}.`,
      ),
    describePreparationNote(turn.preparation, advice),
  ];
}

function describeDrillState({ turn, recommendation_id: planId }) {
  if (turn.drill_closed) return "The drill is closed. Your result is under Drills.";
  if (!turn.submitted_plan)
    return "Give your orders for this one turn, and submit them. A drill shows no advice.";
  return turn.submitted_plan === planId
    ? "✓ This plan is your answer. You can submit again until the drill is closed."
    : "You have submitted another plan than the one on screen. Submit again to replace it.";
}

/** Every state takes one line, so that the orders below do not move when it changes. */
function describePreparationNote(preparation, advice) {
  const describeLine = (...content) =>
    describeElement(
      "p",
      { className: "preparation", role: "note", "aria-label": "Preparation" },
      ...content,
    );
  switch (preparation?.state) {
    case "STATE_QUEUED":
      return describeLine(`Preparing better advice: queued, ${preparation.queue_position} ahead`);
    case "STATE_RUNNING":
      return describeLine(
        `Preparing better advice: ${formatPercent(preparation.progress)}`,
        describeElement("progress", { value: preparation.progress, "aria-hidden": true }),
      );
    case "STATE_READY":
      return (
        Boolean(advice.why) &&
        !advice.prepared &&
        describeLine("The preparation is ready, and applies from the next turn.")
      );
    default:
      return false;
  }
}
