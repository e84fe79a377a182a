"""The Maproom SDK. It imports only grpc and protobuf. See docs/sdk.md."""

from maproom.client.client import Client, connect
from maproom.client.errors import MaproomError
from maproom.client.exercise import Exercise
from maproom.client.simulator import Attachment

__all__ = ["Attachment", "Client", "Exercise", "MaproomError", "connect"]
