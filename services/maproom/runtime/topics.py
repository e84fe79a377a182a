"""The kinds of message on the bus. proto/maproom/v1/bus.proto says what each means."""

import zlib
from dataclasses import dataclass
from typing import Generic, TypeVar

from google.protobuf.message import Message

from maproom.runtime.settings import SHARD_COUNT
from maproom.v1 import bus_pb2

MessageT = TypeVar("MessageT", bound=Message)


@dataclass(frozen=True)
class Topic(Generic[MessageT]):
    kind: str
    message_type: type[MessageT]

    def format_name(self, exercise: str, side: str, shard_offset: int = 0) -> bytes:
        """Return the name on the bus, `kind/shard/exercise/side`."""
        shard = (compute_shard(exercise) + shard_offset) % SHARD_COUNT
        return f"{self.kind}/{shard}/{exercise}/{side}".encode()


def compute_shard(exercise: str) -> int:
    return zlib.crc32(exercise.encode()) % SHARD_COUNT


def parse_topic_name(name: bytes) -> tuple[bytes, bytes]:
    """Return the kind and the exercise id, which is empty for a message about no exercise."""
    kind, _, exercise, _ = name.split(b"/", 3)
    return kind, exercise


SETUP = Topic("setup", bus_pb2.Setup)
PREFETCH = Topic("prefetch", bus_pb2.Prefetch)
SETUP_REQUEST = Topic("setup-request", bus_pb2.SetupRequest)
DISPATCH = Topic("dispatch", bus_pb2.Dispatch)
REPORT = Topic("report", bus_pb2.Report)
ADVICE_REQUEST = Topic("advice-request", bus_pb2.AdviceRequest)
LOOKAHEAD = Topic("lookahead", bus_pb2.AdviceRequest)
PICTURE = Topic("picture", bus_pb2.Encoded)
FEATURES = Topic("features", bus_pb2.Encoded)
ASSESSMENT = Topic("assessment", bus_pb2.Assessment)
RANKING = Topic("ranking", bus_pb2.ThreatRanking)
ANSWER = Topic("answer", bus_pb2.Answer)
ACTIVE_MODELS = Topic("active-models", bus_pb2.ActiveModels)
