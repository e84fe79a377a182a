const RESPONSE_TIMEOUT_MS = 15000;
const UNCONFIRMED_CODES = ["UNAVAILABLE", "DEADLINE_EXCEEDED"];

const describeCallError = ({ code, message }) =>
  UNCONFIRMED_CODES.includes(code)
    ? `Not confirmed, because ${message}. Try again.`
    : `Refused: ${message}.`;

/**
 * Runs the user's actions and the page's refreshes one at a time, since each starts from the plan
 * that the one before it left. Input that arrives meanwhile is queued, so that no key is lost.
 */
class ActionQueue {
  /** `onChange` is called when `isBusy` or `errorText` may have changed. */
  constructor(onChange, onTimeout) {
    Object.assign(this, { onChange, onTimeout, queued: new Map(), running: null, errorText: "" });
  }

  /** Whether an action of the user's has yet to complete. */
  get isBusy() {
    return [this.running, ...this.queued.values()].some((task) => task?.isAction);
  }

  /**
   * Queues the user's action `run`. A `source` that is a menu or a checkbox keeps its current value
   * until then. A later action from the same `source` replaces a queued one.
   */
  submit(source, run) {
    this.errorText = "";
    this.queued.set(source, { run, isAction: true, value: source.value, checked: source.checked });
    this.runNext();
    this.onChange();
  }

  /** Queues `run`, and returns its outcome. It does not count as busy, and shows no error. */
  runInBackground(run) {
    return new Promise((resolve, reject) => {
      this.queued.set(Symbol("background"), { run: () => run().then(resolve, reject) });
      this.runNext();
    });
  }

  async runNext() {
    const [entry] = this.queued;
    if (this.running || !entry) return;
    const [source, task] = entry;
    this.queued.delete(source);
    this.running = task;
    const timer = setTimeout(this.onTimeout, RESPONSE_TIMEOUT_MS);
    try {
      await task.run();
    } catch (error) {
      if (!error.code) throw error;
      this.errorText = [this.errorText, describeCallError(error)].filter(Boolean).join(" ");
    } finally {
      clearTimeout(timer);
      this.running = null;
      this.runNext();
      if (task.isAction) this.onChange();
    }
  }

  discardActions() {
    for (const [source, { isAction }] of this.queued) {
      if (!isAction) continue;
      this.queued.delete(source);
      this.errorText = "Your last input was not applied, because its plan is no longer open.";
    }
  }

  /** Puts the queued values back after a redraw, which shows the server's. */
  restoreInputs() {
    for (const [source, { value, checked }] of this.queued) {
      if (!(source instanceof Element)) continue;
      const isMenu = source instanceof HTMLSelectElement;
      if (
        source.isConnected &&
        (!isMenu || [...source.options].some((option) => option.value === value))
      ) {
        Object.assign(source, isMenu ? { value } : { checked });
      } else {
        this.queued.delete(source);
        this.errorText = `${source.ariaLabel} was not changed, because that choice is no longer offered.`;
      }
    }
  }
}
