"""An exercise's overlays, and the replay of its last turns."""

from maproom.client.connection import Connection
from maproom.v1 import overlay_pb2 as api
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.board_pb2 import Point
from maproom.v1.overlay_pb2_grpc import OverlayServiceStub


class OverlayMixin:
    """The methods of `Exercise` that help to read its map."""

    _connection: Connection
    id: str
    side: str

    def list_overlays(self) -> list[api.OverlayKind]:
        """Return the overlays that the exercise's game has."""
        request = api.ListOverlaysRequest(exercise=self.id, side=self.side)
        stub = OverlayServiceStub(self._connection.channel)
        return list(self._connection.call(stub.ListOverlays, request).overlays)

    def get_overlay(
        self,
        name: str,
        unit: int = 0,
        at: Point | None = None,
        target: str = "",
        plan: Recommendation | str = "",
    ) -> api.Overlay:
        """Return an overlay for the current turn, computed from what the side knows.

        Args:
            name: `sight`, `reach`, `danger` or `hit` in hex; `radar`, `engagement` or `hit` in air.
            unit: A unit's id. 0 means the first on the map in hex, and all units in air.
            at: In hex: where the unit would stand, as a position of the board's scene. By default,
                where `plan` takes it.
            target: One of the overlay's `targets`: an enemy type, or a track's label.
            plan: A plan of this turn, or its id. By default, the recommended one.

        Raises:
            MaproomError: INVALID_ARGUMENT for an unknown name, unit or target, or a position off
                the map.
        """
        request = api.GetOverlayRequest(
            exercise=self.id,
            side=self.side,
            recommendation_id=plan if isinstance(plan, str) else plan.id,
            query=api.OverlayQuery(name=name, unit=unit, at=at, target=target),
        )
        stub = OverlayServiceStub(self._connection.channel)
        return self._connection.call(stub.GetOverlay, request).overlay

    def get_last_turns(self, scenes: bool = False) -> api.GetLastTurnsResponse:
        """Return the turns since the last verdict, step by step, as the side observed them.

        With `scenes`, each turn also has the map as it was before that turn.
        """
        request = api.GetLastTurnsRequest(exercise=self.id, side=self.side, scenes=scenes)
        stub = OverlayServiceStub(self._connection.channel)
        return self._connection.call(stub.GetLastTurns, request)
