const ODDS_POLL_S = 5;
// Between polls: short until there are odds, and then long, since each update repaints the page.
const FIRST_ODDS_INTERVAL_MS = 100;
const ODDS_INTERVAL_MS = 1200;
const MAX_ODDS_POLLS = 3; // a poll for a plan that has left the screen cannot be cancelled

/** Polls the odds of the plan on screen until they are final. The server computes them meanwhile. */
class OddsFeed {
  constructor(session, onChange) {
    Object.assign(this, { session, onChange, polledPlanIds: new Set(), latest: null });
  }

  get recommendedId() {
    return this.session.data.groups[0]?.[0].id;
  }

  /** Until the odds of a new edit have arrived, the other plans of the turn keep theirs. */
  getOdds() {
    const { latest } = this;
    if (!latest || latest.recommendedId !== this.recommendedId) return {};
    return latest.planId === this.session.planId ? latest : { odds: latest.odds };
  }

  async poll() {
    const { session, polledPlanIds, recommendedId } = this;
    const { planId, socket } = session;
    const { final, version, failure } = this.getOdds();
    const isDone = !planId || (final && !failure) || session.data.turn.conditions.advice_hidden;
    if (isDone || socket.isClosed) return;
    if (polledPlanIds.has(planId) || polledPlanIds.size >= MAX_ODDS_POLLS) return;
    polledPlanIds.add(planId);
    const request = {
      plan_id: planId,
      known_version: version ?? "",
      wait_s: version ? ODDS_POLL_S : 0,
    };
    const response = await socket.call("GetOddsData", request).catch(() => null);
    if (response && planId === session.planId) {
      this.latest = { ...response, planId, recommendedId };
      this.onChange();
    }
    const isScored = response?.odds?.plans.some((entry) => entry.recommendation_id === planId);
    const isAwaited = response && !response.failure && !response.final && !isScored;
    await delay(isAwaited ? FIRST_ODDS_INTERVAL_MS : ODDS_INTERVAL_MS);
    polledPlanIds.delete(planId);
    this.poll();
  }
}
