const getControlName = (element) => element.getAttribute("aria-label") ?? element.textContent;

/**
 * Keeps the keyboard focus through redraws. If the focused control disappears, as a unit's menus do
 * between turns, the focus waits on `fallback` and returns once a control has that name again.
 */
class FocusKeeper {
  constructor(root, fallback) {
    Object.assign(this, { root, fallback, lostName: null });
    for (const type of ["pointerdown", "keydown"])
      root.addEventListener(type, () => (this.lostName = null));
  }

  preserve(redraw) {
    const document = this.root.getRootNode();
    const focused = document.activeElement;
    const name = focused && getControlName(focused);
    redraw();
    if (focused && !focused.checkVisibility()) {
      this.lostName = name;
      this.fallback.focus({ preventScroll: true });
    }
    if (!this.lostName || document.activeElement !== this.fallback) return;
    const controls = [...this.root.querySelectorAll("button, select, input")];
    const control = controls.find((candidate) => getControlName(candidate) === this.lostName);
    if (!control?.checkVisibility()) return;
    this.lostName = null;
    control.focus();
  }
}
