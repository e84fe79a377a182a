"""Self-contained HTML files. Their policy forbids every request, and any script but their own."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping, Sequence

from maproom import web

_BOOTSTRAP_SCRIPT = """
for (const [id, data] of Object.entries(JSON.parse(document.getElementById("data").textContent)))
  render({ data, parentElement: document.getElementById(id) });
"""
_PAGE_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'; script-src {script_source}">
<title>{title}</title>
<style>{style}</style>
<body class="report">
{body}
"""
_COMPONENTS_TEMPLATE = """<h1>{title}</h1>
<noscript>This page needs JavaScript.</noscript>
<main>{containers}</main>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>"""


def render_page(
    title: str, body: str, styles: Sequence[str], script_source: str = "'none'"
) -> bytes:
    """Return a page. `title` is text, `body` is markup, and `styles` name files in `web/`."""
    return _PAGE_TEMPLATE.format(
        title=html.escape(title),
        style=web.read_assets(*styles),
        body=body,
        script_source=script_source,
    ).encode()


def render_components(
    title: str, data_by_id: Mapping[str, object], scripts: Sequence[str], styles: Sequence[str]
) -> bytes:
    """Return a page that calls the `render` of `scripts` for each item of `data_by_id`."""
    script = web.read_assets(*scripts) + _BOOTSTRAP_SCRIPT
    data = json.dumps(data_by_id, separators=(",", ":"))
    body = _COMPONENTS_TEMPLATE.format(
        title=html.escape(title),
        containers="".join(f'<div id="{element_id}"></div>' for element_id in data_by_id),
        data=data.replace("<", "\\u003c"),  # or a note could end the script element
        script=script,
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return render_page(title, body, styles, f"'sha256-{digest}'")
