"""Answers the advice requests on the bus with a model's proposal."""

from typing import Any

from maproom.common.errors import ServiceError
from maproom.common.labels import format_model_label
from maproom.games.game import Game
from maproom.games.wire import explain_orders, features_from_picture, view_from_picture
from maproom.inference.deployment.manager import DeploymentManager
from maproom.inference.deployment.shadow import ShadowRunner
from maproom.inference.registry.model_cache import ModelCache
from maproom.policy.onnx_policy import OnnxPolicy, PolicyInput, PolicyOutput
from maproom.runtime import topics
from maproom.runtime.bus import Bus
from maproom.runtime.clients.game_cache import GameCache
from maproom.v1.advice_pb2 import Proposal
from maproom.v1.bus_pb2 import Answer, Encoded
from maproom.v1.inference_pb2 import Model


class ModelAdviser:
    def __init__(
        self,
        bus: Bus,
        games: GameCache,
        model_cache: ModelCache,
        deployments: DeploymentManager,
        shadows: ShadowRunner,
    ) -> None:
        self._bus = bus
        self._games = games
        self._model_cache = model_cache
        self._deployments = deployments
        self._shadows = shadows

    async def handle_request(self, request: Encoded) -> None:
        """Handle `topics.FEATURES`: publish a proposal, or the reason why there is none.

        An uncached model is loaded in a thread, while the bus serves the other exercises.
        """
        question = request.question
        game = await self._games.get(question.scenario_hash)
        try:
            proposal = await self._compute_proposal(game, request)
        except ServiceError as error:  # the advice names any cause, an outage included
            proposal = Proposal(adviser="model", failure=str(error))
        answer = Answer(question=question, proposal=proposal)
        self._bus.publish_for_question(topics.ANSWER, answer, question)

    async def _compute_proposal(self, game: Game[Any], request: Encoded) -> Proposal:
        question = request.question
        model = self._model_cache.find_by_hash(question.model_sha256)
        policy = await self._model_cache.get_policy(model)
        view = view_from_picture(game, request.picture)
        inputs = PolicyInput(game, view, features_from_picture(request.picture), question.memory)
        side_key = f"{question.exercise}/{question.side}"
        turn_key = f"{side_key}/{question.turn}"
        output = self._deployments.run_monitored(model, policy, turn_key, inputs)
        proposal = build_proposal(model, policy, inputs, output)
        self._shadows.submit_turn(model, side_key, turn_key, inputs, output.actions)
        return proposal


def build_proposal(
    model: Model, policy: OnnxPolicy, inputs: PolicyInput, output: PolicyOutput
) -> Proposal:
    """Return the orders in `output` with their explanations, attributed to `model`."""
    return Proposal(
        adviser="model",
        orders=explain_orders(inputs.game, inputs.view, output.orders),
        memory=b"" if output.memory is None else output.memory.tobytes(),
        model_name=format_model_label(model),
        model_sha256=model.sha256,
        unfamiliar=policy.ranges.describe_outliers(output.tensors),
    )
