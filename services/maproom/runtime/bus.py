"""A service's publisher and subscriber sockets on the bus."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import structlog
import zmq
from google.protobuf.message import Message
from prometheus_client import Histogram

from maproom.common.errors import ServiceError
from maproom.runtime import keys, metrics
from maproom.runtime.settings import SHARD_COUNT, Settings
from maproom.runtime.topics import MessageT, Topic, parse_topic_name
from maproom.v1.bus_pb2 import Question

MAX_QUEUED_PER_EXERCISE = 256  # beyond it the oldest message is dropped, and decision retries
# gRPC handles all its waiting calls in each iteration of the loop. With one message per iteration,
# answers would wait behind the very situations that an overloaded service rejects.
_BATCH_SIZE = 16
_HEARTBEAT_INTERVAL_MS = 5_000  # so that the socket reconnects after a TCP peer has vanished
_HEARTBEAT_TIMEOUT_MS = 3 * _HEARTBEAT_INTERVAL_MS
_NOBLOCK = int(zmq.NOBLOCK)
_SNDMORE = int(zmq.SNDMORE)
_log = structlog.get_logger()


class _Subscription(NamedTuple):
    topic: Topic[Any]
    handler: Callable[[Any], Awaitable[None]]
    duration_metric: Histogram


class Bus:
    """Publishes messages, and passes received ones to their handlers.

    The messages of one exercise are handled one at a time, in order of arrival. While a handler
    awaits something, such as a map build, the messages of other exercises are handled.
    """

    def __init__(self, settings: Settings, replica: int = 0) -> None:
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        # Publishing never blocks: past the high-water mark ZeroMQ drops, and decision retries.
        self._publisher = self._context.socket(zmq.PUB)
        self._subscriber = self._context.socket(zmq.SUB)
        sockets = self._publisher, self._subscriber
        for socket, address in zip(sockets, settings.get_bus_addresses(), strict=True):
            if not settings.sockets:
                _configure_tcp_socket(socket, settings)
            socket.connect(address)
        self._may_be_readable = asyncio.Event()
        self._own_shards = range(replica, SHARD_COUNT, settings.replicas)
        self._subscriptions: dict[bytes, _Subscription] = {}  # by kind
        # An exercise has a queue and a worker only while it has a message to handle.
        self._queues: dict[bytes, deque[tuple[_Subscription, bytes]]] = {}
        self._workers: set[asyncio.Task[None]] = set()

    def subscribe(
        self,
        topic: Topic[MessageT],
        handler: Callable[[MessageT], Awaitable[None]],
        sharded: bool = False,
    ) -> None:
        """Call `handler` for each message of `topic`; if `sharded`, of this replica's shards."""
        duration_metric = metrics.MESSAGE_SECONDS.labels(topic.kind.partition(".")[0])
        self._subscriptions[topic.kind.encode()] = _Subscription(topic, handler, duration_metric)
        for shard_prefix in [f"{shard}/" for shard in self._own_shards] if sharded else [""]:
            self._subscriber.subscribe(f"{topic.kind}/{shard_prefix}")
        # The socket is edge-triggered, and subscribing may have consumed an edge.
        self._may_be_readable.set()

    def publish(
        self, topic: Topic[MessageT], body: MessageT, exercise: str = "", side: str = ""
    ) -> None:
        self._send_message(topic.format_name(exercise, side), body)

    def publish_for_question(
        self, topic: Topic[MessageT], body: MessageT, question: Question
    ) -> None:
        """Publish to the replicas that `question` selects."""
        name = topic.format_name(question.exercise, question.side, question.shard_offset)
        self._send_message(name, body)

    def _send_message(self, topic_name: bytes, body: Message) -> None:
        self._publisher.send(topic_name, _SNDMORE)
        self._publisher.send(body.SerializeToString())

    async def listen(self) -> None:
        """Receive and dispatch messages until cancelled."""
        # zmq.asyncio would cost as much for each message as most handlers do.
        loop = asyncio.get_running_loop()
        loop.add_reader(self._subscriber.fileno(), self._may_be_readable.set)
        while True:
            if self._receive_batch():
                # Run the handlers before the next batch, so that a backlog stays in the socket,
                # where the high-water mark bounds it.
                await asyncio.sleep(0)
            else:
                self._may_be_readable.clear()
                await self._may_be_readable.wait()

    def _receive_batch(self) -> bool:
        """Enqueue up to `_BATCH_SIZE` messages, and return whether the socket may have more."""
        for _ in range(_BATCH_SIZE):
            try:
                topic_name = self._subscriber.recv(_NOBLOCK)
                body = self._subscriber.recv(_NOBLOCK)
            except zmq.Again:
                return False
            self._enqueue_message(topic_name, body)
        return True

    def _enqueue_message(self, topic_name: bytes, body: bytes) -> None:
        kind, exercise = parse_topic_name(topic_name)
        if exercise not in self._queues:
            self._queues[exercise] = deque(maxlen=MAX_QUEUED_PER_EXERCISE)
            worker = asyncio.create_task(self._drain_queue(exercise))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        self._queues[exercise].append((self._subscriptions[kind], body))

    async def _drain_queue(self, exercise: bytes) -> None:
        queue = self._queues[exercise]
        try:
            while queue:
                await _handle_message(*queue.popleft())
        finally:
            del self._queues[exercise]


def _configure_tcp_socket(socket: zmq.Socket[bytes], settings: Settings) -> None:
    secret_key = keys.read_key(settings, keys.BUS_CLIENT_SECRET)
    socket.curve_secretkey = secret_key
    socket.curve_publickey = zmq.curve_public(secret_key)
    socket.curve_serverkey = keys.read_key(settings, keys.BUS_PUBLIC)
    socket.heartbeat_ivl = _HEARTBEAT_INTERVAL_MS
    socket.heartbeat_timeout = _HEARTBEAT_TIMEOUT_MS


async def _handle_message(subscription: _Subscription, body: bytes) -> None:
    """Log any error instead of raising it, so that later messages are still handled."""
    topic = subscription.topic
    started_at_s = time.perf_counter()
    message = None
    try:
        message = topic.message_type.FromString(body)
        await subscription.handler(message)
    except ServiceError as error:
        _log.warning("message dropped", cause=str(error), **_get_log_fields(topic, message))
    except Exception:
        _log.exception("message failed", **_get_log_fields(topic, message))
    subscription.duration_metric.observe(time.perf_counter() - started_at_s)


def _get_log_fields(topic: Topic[Any], message: Any) -> dict[str, Any]:
    source = getattr(message, "question", message)
    return {
        "kind": topic.kind,
        "exercise": getattr(source, "exercise", None),
        "turn": getattr(source, "turn", None),
    }
