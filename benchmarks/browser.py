"""Headless Chromium, and timing inside its pages, for the console's benchmarks."""

import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Resolves with the time at which the first frame after `isDone()` has been painted.
WAIT_FOR_PAINT_SCRIPT = """
window.waitForPaint = (root, isDone) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!isDone()) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  observer.observe(root, { attributes: true, subtree: true });
});
"""


@contextmanager
def open_browser():
    executable = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_FLAGS)


def open_board(browser, url, width, height):
    """Return a page with its own storage and connections, once it can approve a plan."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(120_000)
    page.add_init_script(WAIT_FOR_PAINT_SCRIPT)
    page.goto(url)
    wait_until_idle(page)
    return page


def wait_until_idle(page):
    page.locator('.approve[aria-disabled="false"]').first.wait_for()


def print_latencies(name, latencies_ms):
    median_ms, p95_ms, max_ms = np.percentile(latencies_ms, [50, 95, 100])
    print(
        f"{name}: median {median_ms:.0f} ms, 95th percentile {p95_ms:.0f} ms, "
        f"max {max_ms:.0f} ms, of {len(latencies_ms)}"
    )
