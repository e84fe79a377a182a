"""The `Client` methods for the model registry."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maproom.client.connection import LONG_CALL_TIMEOUT_S, Connection
from maproom.common.chunking import build_add_model_requests
from maproom.common.labels import format_model_label
from maproom.v1 import inference_pb2 as api
from maproom.v1.advice_pb2 import Swap
from maproom.v1.inference_pb2_grpc import InferenceServiceStub
from maproom.v1.store_pb2 import ExportItemRequest
from maproom.v1.store_pb2_grpc import StoreServiceStub


class ModelsMixin:
    """The methods of `Client` that call the inference service.

    A model's `name` may also be 8 or more digits of its hash. Version 0 means the latest.
    """

    _connection: Connection
    _inference: InferenceServiceStub

    def models(self) -> list[api.Model]:
        """Return every stored version of every model."""
        return list(
            self._connection.call(self._inference.ListModels, api.ListModelsRequest()).models
        )

    def add_model(self, model: bytes | str | Path, name: str) -> api.Model:
        """Validate an ONNX model (path or bytes), and store it as an inactive version of `name`."""
        content = model if isinstance(model, bytes) else Path(model).read_bytes()

        def upload(_: None, **options: object) -> api.AddModelResponse:
            return self._inference.AddModel(build_add_model_requests(name, content), **options)  # type: ignore[arg-type]

        return self._connection.call(upload, None, LONG_CALL_TIMEOUT_S).model

    def download_model(self, model: api.Model) -> bytes:
        """Return the ONNX file of an entry of `models`. Like a backup, it needs the role admin."""
        store = StoreServiceStub(self._connection.channel)

        def download(request: ExportItemRequest, **options: Any) -> bytes:
            batches = store.ExportItem(request, **options)
            return b"".join(part.chunk for batch in batches for part in batch.parts)

        request = ExportItemRequest(kind="models", key=format_model_label(model))
        return self._connection.call(download, request, LONG_CALL_TIMEOUT_S)

    def compare_model(
        self, name: str, version: int = 0, scenarios: Sequence[str] = (), for_scenario: str = ""
    ) -> api.Comparison:
        """Play a model and the active one on the same seeds, and return their win rates.

        `name` may also be 8 or more digits of the model's hash, and version 0 means the latest.
        `scenarios` defaults to the game's built-in scenarios, except the teaching ones. With
        `for_scenario`, it plays that one alone, and that scenario's own model if it has one.
        """
        request = api.CompareModelRequest(
            name=name, version=version, scenarios=scenarios, for_scenario=for_scenario
        )
        return self._connection.call(
            self._inference.CompareModel, request, LONG_CALL_TIMEOUT_S
        ).comparison

    def activate_model(
        self,
        name: str,
        version: int = 0,
        force: bool = False,
        scenarios: Sequence[str] = (),
        for_scenario: str = "",
    ) -> api.Model:
        """Make a model its game's active model; the arguments are as for `compare_model`.

        With `for_scenario`, the model becomes active for that scenario only, beside the game's.

        Raises:
            MaproomError: FAILED_PRECONDITION if the comparison objects to it, unless `force` is
                set.
        """
        request = api.ActivateModelRequest(
            name=name, version=version, force=force, scenarios=scenarios, for_scenario=for_scenario
        )
        return self._connection.call(
            self._inference.ActivateModel, request, LONG_CALL_TIMEOUT_S
        ).model

    def roll_back(self, game: str, expected_model: str = "") -> api.Model:
        """Undo a game's latest activation, and return the model that is active now.

        With `expected_model` (`NAME vN`), the call fails if another model is active, so a repeat
        cannot go a second step back.
        """
        self.models()  # a repeat would go two steps back, so first wait with a safe call
        request = api.RollBackRequest(game=game, expected_model=expected_model)
        return self._connection.call_once(self._inference.RollBack, request).model

    def deactivate_model(self, scenario: str, expected_model: str = "") -> Swap:
        """End a model's activation for one scenario, and return the swap.

        `scenario` is a name, a hash, or a `content_hash` in `Model.scenarios`. With
        `expected_model` (`NAME vN`), the call fails if the scenario has another model.
        """
        self.models()  # a repeat would fail, so first wait with a safe call
        request = api.DeactivateModelRequest(scenario=scenario, expected_model=expected_model)
        return self._connection.call_once(self._inference.DeactivateModel, request).swap

    def swaps(self, limit: int = 50, offset: int = 0) -> list[Swap]:
        """Return a page of the activation and rollback history, newest first."""
        request = api.ListSwapsRequest(limit=limit, offset=offset)
        return list(self._connection.call(self._inference.ListSwaps, request).swaps)

    def start_shadow(self, name: str, version: int = 0) -> api.Shadow:
        """Run a model beside the active one and count their agreement. Its advice is hidden."""
        request = api.StartShadowRequest(name=name, version=version)
        return self._connection.call(self._inference.StartShadow, request).shadow

    def stop_shadow(self, game: str) -> api.Shadow:
        """Stop a game's shadow model, and return its final agreement counts."""
        return self._connection.call(
            self._inference.StopShadow, api.StopShadowRequest(game=game)
        ).shadow

    def shadows(self) -> list[api.Shadow]:
        """Return the running shadow models and their agreement counts."""
        return list(
            self._connection.call(self._inference.ListModels, api.ListModelsRequest()).shadows
        )
