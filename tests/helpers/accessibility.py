"""Checks a page with axe-core, which the Makefile installs from npm."""

import os
from functools import cache
from pathlib import Path

_CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_AXE_PATH = _CACHE_DIRECTORY / "maproom/test-tools/axe/node_modules/axe-core/axe.min.js"
_LIST_VIOLATIONS_SCRIPT = """async (options) => {
  const { violations } = await axe.run({ resultTypes: ["violations"], ...options });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html.slice(0, 200)}\\n${node.failureSummary}`));
}"""


@cache
def _read_axe_source():
    assert _AXE_PATH.is_file(), f"{_AXE_PATH} is missing; `make test` installs it"
    return _AXE_PATH.read_text(encoding="utf-8")


def assert_accessible(page, *rule_ids):
    """Fail if axe-core finds a serious or critical violation of `rule_ids`, or of any rule."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {_read_axe_source()} }}")
    violations = page.evaluate(_LIST_VIOLATIONS_SCRIPT, {"runOnly": rule_ids} if rule_ids else {})
    assert not violations, "\n".join([page.url, *violations])
