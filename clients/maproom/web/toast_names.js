// Streamlit's toast is a dialog that is labelled by a missing element, so it has no accessible name.
(() => {
  if (window.maproomNamesToasts) return;
  window.maproomNamesToasts = true;

  new MutationObserver(() => {
    for (const toast of document.querySelectorAll('[data-testid="stToast"]:not([aria-label])'))
      toast.setAttribute("aria-label", "Result of the action");
  }).observe(document.body, { childList: true, subtree: true });
})();
