"""A gRPC channel that spreads calls over a service's replicas, and avoids those that are down."""

import itertools
import zlib
from collections.abc import Callable, Sequence
from functools import partialmethod
from typing import Any, cast

import grpc

from maproom.runtime.rpc import create_channel
from maproom.runtime.settings import Settings


def create_service_channel(settings: Settings, service: str) -> grpc.aio.Channel:
    """Return a channel to every instance of `service`, from which stubs can be made."""
    return combine_channels(
        [create_channel(settings, instance) for instance in settings.list_instances(service)]
    )


def combine_channels(channels: Sequence[grpc.aio.Channel]) -> grpc.aio.Channel:
    return channels[0] if len(channels) == 1 else cast(grpc.aio.Channel, _ReplicaChannel(channels))


class _ReplicaChannel:
    """gRPC's own balancer takes one host name, and cannot keep a situation with its cached odds."""

    def __init__(self, channels: Sequence[grpc.aio.Channel]) -> None:
        self._channels = channels

    def _create_callable(self, cardinality: str, path: str, **options: Any) -> Callable[..., Any]:
        callables = [getattr(channel, cardinality)(path, **options) for channel in self._channels]
        call_numbers = itertools.count()

        def start_call(request: Any, **call_options: Any) -> Any:
            situation = getattr(request, "situation", None)
            key = zlib.crc32(situation.SerializeToString()) if situation else next(call_numbers)
            return callables[self._select_replica(key)](request, **call_options)

        return start_call

    unary_unary = partialmethod(_create_callable, "unary_unary")
    unary_stream = partialmethod(_create_callable, "unary_stream")

    def _select_replica(self, key: int) -> int:
        """Return the index for `key`, or if that replica is down, that of a connected one."""
        states = [channel.get_state(try_to_connect=True) for channel in self._channels]
        connected = [
            index for index, state in enumerate(states) if state == grpc.ChannelConnectivity.READY
        ]
        preferred = key % len(states)
        if preferred in connected or not connected:
            return preferred
        return connected[key // len(states) % len(connected)]
