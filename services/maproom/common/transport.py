"""gRPC options and constants that clients and servers share."""

import ipaddress
import socket

CONTRACT_VERSION = 1  # of docs/simulators.md
MAX_MESSAGE_BYTES = 64 * 2**20
# A trailing metadata key: the status comes from a `ServiceError`, and not from the transport.
SERVICE_ERROR_KEY = "maproom-refused"
MIN_PING_INTERVAL_MS = 500  # of a client
_KEEPALIVE_INTERVAL_MS = 20_000

CHANNEL_OPTIONS = [
    # By default gRPC waits up to 120 s to reconnect to a restarted server, and 30 s to resolve its
    # name again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.enable_http_proxy", 0),
    ("grpc.keepalive_time_ms", _KEEPALIVE_INTERVAL_MS),
    ("grpc.http2.max_pings_without_data", 0),
]
SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", _KEEPALIVE_INTERVAL_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # By default a server drops a client that pings an idle channel more than once in two hours.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", MIN_PING_INTERVAL_MS),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def create_listener(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket on an IPv4 or IPv6 `host`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family)


def join_host_port(host: str, port: int) -> str:
    """Return host:port, with an IPv6 address in brackets."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
