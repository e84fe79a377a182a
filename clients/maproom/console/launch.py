"""Starts Streamlit with its telemetry and external address lookups disabled."""

import sys
from functools import partial
from pathlib import Path

import streamlit as st
from starlette.routing import WebSocketRoute
from streamlit import net_util

from maproom.console.board_socket import SOCKET_PATH, serve_board_socket


def main(
    gateway: str, host: str, port: str, allowed_hosts: str, certificate: str = "", key: str = ""
) -> None:
    """Serve the console. `allowed_hosts` is a comma-separated list of accepted Host headers."""
    # Streamlit looks both up, over the network, when a page from an unknown origin connects.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    options = {
        "server.address": host,
        "server.port": int(port),
        "server.headless": True,
        "server.allowedHosts": allowed_hosts.split(","),
        "server.sslCertFile": certificate or None,
        "server.sslKeyFile": key or None,
        "server.fileWatcherType": "none",
        "server.maxUploadSize": 256,
        "browser.gatherUsageStats": False,
        "client.showErrorDetails": "none",
        "client.showErrorLinks": False,
        "client.toolbarMode": "minimal",
        "global.developmentMode": False,
        "logger.hideWelcomeMessage": True,
        "logger.level": "warning",
        "runner.magicEnabled": False,
        "runner.postScriptGC": False,
        # With both sections and no base, the theme follows the system, as web/theme.css does.
        "theme.light.primaryColor": "#1d5f8a",
        "theme.dark.primaryColor": "#2a76a8",
        "theme.dark.backgroundColor": "#0e1117",
        "theme.dark.secondaryBackgroundColor": "#1f2630",
    }
    # Streamlit puts the directory of `sys.argv[0]` on the import path, so the script has its own.
    script_path = Path(__file__).with_name("script") / "app.py"
    sys.argv = [str(script_path), gateway]
    routes = [WebSocketRoute(SOCKET_PATH, partial(serve_board_socket, gateway))]
    st.App(script_path, routes=routes).run(config=options)


if __name__ == "__main__":
    main(*sys.argv[1:])
