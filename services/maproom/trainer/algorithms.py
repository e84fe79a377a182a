"""The registry of algorithms and networks. An algorithm is a learner with particular settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

from maproom.common.errors import InvalidArgumentError, NotFoundError
from maproom.games.scenario import format_suggestion
from maproom.trainer.settings import (
    DDPGSettings,
    DQNSettings,
    NFSPSettings,
    OnPolicySettings,
    Settings,
    TabularSettings,
)

NETWORKS = {
    "mlp": "maproom.trainer.networks.trunks:Trunk",
    "cnn": "maproom.trainer.networks.images:ConvTrunk",
    "resnet": "maproom.trainer.networks.images:ResNetTrunk",
    "rnn": "maproom.trainer.networks.trunks:RNNTrunk",
    "lstm": "maproom.trainer.networks.trunks:LSTMTrunk",
    "transformer": "maproom.trainer.networks.trunks:TransformerTrunk",
}


@dataclass(frozen=True)
class Algorithm:
    """A learner and its default settings. `Recipe.resolve_settings` applies the overrides."""

    learner: str  # module:class, imported only when training begins
    settings: Settings
    # Overrides for a task that is not a Maproom game: Gymnasium, PettingZoo or OpenSpiel.
    outside: Mapping[str, Any] = field(default_factory=dict)
    # Overrides for a task that is slow to learn from scratch, unless the user sets `clone_share`.
    hard_task_overrides: Mapping[str, Any] = field(default_factory=dict)
    prefers_cnn: bool = False  # the default network is `cnn` if the task has image planes
    uses_self_play: bool = False  # unless opponents are named
    # Overrides for a run that begins with an ONNX model, whose policy large steps would undo.
    fine_tuning_overrides: Mapping[str, Any] = field(default_factory=dict)


# A battle is mostly decided by the positions taken before contact, and then by many turns of dice.
_PPO_SETTINGS = {
    # A discount, or losses that cost nothing, reward an immediate attack, which is a local optimum.
    "discount": 1,
    "first_caution": 0.25,
    "random_starts": 0.5,
    # The critic values a position with far less variance than the dice that follow it.
    "gae_lambda": 0.7,
    "entropy_weight": 0.14,
    "weight_decay": 0.1,  # Muon's steps have a fixed size, so weights otherwise grow without bound
}
_PRETRAINING_OVERRIDES = {
    "clone_share": 0.25,
    "clone_rate": 8e-3,
    "games": 1_024,
    "minibatch": 512,
    "rate": 1e-3,
    "first_caution": 1,
    "random_starts": 0,
    "entropy_weight": 0.01,
    "discount": 0.99,
    "gae_lambda": 0.9,
    "weight_decay": 0,
}
_ON_POLICY_LIBRARY_OVERRIDES = {
    "games": 128,
    "minibatch": 512,
    "rate": 4e-3,
    "muon": False,
    "discount": 0.98,
    "reward_scale": 0.05,
    "entropy_weight": 0.01,
    "last_rate": 0.2,
}
# A value has to travel hundreds of steps back in a few thousand updates, such as from CartPole's
# edge to the start of the drift. One-step targets and a slow target network do not carry it so far.
_DQN_LIBRARY_OVERRIDES = {
    "games": 16,
    "minibatch": 128,
    "steps_ahead": 10,
    "target_rate": 0.2,
    "discount": 0.995,
    "reward_scale": 0.05,
    "rate": 3e-3,
    "last_rate": 0.02,
    "exploring_share": 0.1,
    "last_epsilon": 0.2,
    "least_value": -10,
    "most_value": 10,
}
_DDPG_LIBRARY_OVERRIDES = {"games": 16, "reward_scale": 0.1, "actor_rate": 1e-3, "clone_share": 0}
_NFSP_LIBRARY_OVERRIDES = {
    "counterfactual": False,  # the best response is DQN
    "muon": False,
    "warm_share": 0,
    "discount": 1,
    "reward_scale": 4,
    "minibatch": 512,
    "capacity": 40_000,
    "rate": 3e-3,
    "last_rate": 0.05,
    "target_rate": 0.2,
    "exploring_share": 0.001,
    "last_epsilon": 0.1,
}
_ON_POLICY_FINE_TUNING_OVERRIDES = {
    "rate": 1e-3,
    "entropy_weight": 0.01,
    "weight_decay": 0,
    "random_starts": 0,
}
_DQN_FINE_TUNING_OVERRIDES = {"rate": 3e-4, "exploring_share": 0.01}
# The file holds no critic, and a new one's early errors would undo the actor.
_DDPG_FINE_TUNING_OVERRIDES = {"actor_rate": 2e-5, "critic_first_share": 0.2}
_ON_POLICY_LEARNER = "maproom.trainer.learners.on_policy:OnPolicy"


def _define_ppo(**settings: Any) -> Algorithm:
    return Algorithm(
        _ON_POLICY_LEARNER,
        OnPolicySettings.model_validate(_PPO_SETTINGS | settings),
        outside=_ON_POLICY_LIBRARY_OVERRIDES | {"gae_lambda": 0.9, "random_starts": 0},
        hard_task_overrides=_PRETRAINING_OVERRIDES,
        fine_tuning_overrides=_ON_POLICY_FINE_TUNING_OVERRIDES,
    )


def _define_actor_critic(horizon: int, /, **library_overrides: float) -> Algorithm:
    settings = OnPolicySettings(
        horizon=horizon,
        clip=0,
        gae_lambda=1,
        games=512,
        minibatch=8_192,
        rate=4e-3,
        entropy_weight=0.12,
        last_rate=0.2,
    )
    outside = _ON_POLICY_LIBRARY_OVERRIDES | library_overrides
    return Algorithm(
        _ON_POLICY_LEARNER,
        settings,
        outside,
        prefers_cnn=True,
        fine_tuning_overrides=_ON_POLICY_FINE_TUNING_OVERRIDES,
    )


def _define_dqn(**settings: Any) -> Algorithm:
    learner = "maproom.trainer.learners.dqn:DQNLearner"
    return Algorithm(
        learner,
        DQNSettings(**settings),
        outside=_DQN_LIBRARY_OVERRIDES,
        fine_tuning_overrides=_DQN_FINE_TUNING_OVERRIDES,
    )


def _define_ddpg(**settings: Any) -> Algorithm:
    learner = "maproom.trainer.learners.ddpg:DDPGLearner"
    return Algorithm(
        learner,
        DDPGSettings(**settings),
        outside=_DDPG_LIBRARY_OVERRIDES,
        fine_tuning_overrides=_DDPG_FINE_TUNING_OVERRIDES,
    )


ALGORITHMS = {
    "q-learning": Algorithm(
        "maproom.trainer.learners.tabular:TabularLearner",
        TabularSettings(),
        outside={"bins": 8, "discount": 0.99},
    ),
    "dqn": _define_dqn(),
    "double-dqn": _define_dqn(double=True),
    "dueling-dqn": _define_dqn(dueling=True),
    "noisy-dqn": _define_dqn(noisy=True),
    "prioritized-dqn": _define_dqn(prioritised=True),
    "rainbow": _define_dqn(
        double=True, dueling=True, noisy=True, prioritised=True, atoms=31, steps_ahead=3
    ),
    "pk-dqn": _define_dqn(first_mu=0.5, last_mu=0.1),
    # One-step returns depend wholly on the critic, which has to keep up with the policy.
    "actor-critic": _define_actor_critic(1, rate=1e-3, discount=0.95),
    # A library's rollout is one minibatch, since a second step on it would be off-policy.
    "a2c": _define_actor_critic(5, games=32, horizon=16),
    "ppo": _define_ppo(),
    "madm-ppo": _define_ppo(threat_shaping=True),
    "mappo": _define_ppo(central_critic=True),
    "appo": _define_ppo(stale=True),
    "ddpg": _define_ddpg(),
    "maddpg": _define_ddpg(central_critic=True),
    # At the default `actor_rate`, the critic's early errors undo what the actor has cloned.
    "maddpg-d2": _define_ddpg(
        central_critic=True, two_pools=True, white_noise=0.3, clone_share=0.4, actor_rate=2e-5
    ),
    "nfsp": Algorithm(
        "maproom.trainer.learners.nfsp:NFSPLearner",
        NFSPSettings(**OnPolicySettings(counterfactual=True).model_dump(), warm_share=0.3),
        outside=_NFSP_LIBRARY_OVERRIDES,
        uses_self_play=True,
        fine_tuning_overrides=_ON_POLICY_FINE_TUNING_OVERRIDES,
    ),
}


def list_algorithm_names() -> list[str]:
    """Return the built-in names, and then those of plugins."""
    plugin_names = entry_points(group="maproom.algorithms").names - ALGORITHMS.keys()
    return [*ALGORITHMS, *sorted(plugin_names)]


def get_algorithm(name: str) -> Algorithm:
    """Return a built-in algorithm, or else load a plugin's.

    Raises:
        NotFoundError: No algorithm has that name.
        InvalidArgumentError: Its plugin failed to load.
    """
    if name in ALGORITHMS:
        return ALGORITHMS[name]
    for entry_point in entry_points(group="maproom.algorithms", name=name):
        try:
            algorithm: Algorithm = entry_point.load()
        except (Exception, SystemExit) as error:
            raise InvalidArgumentError(
                f"the plugin {entry_point.value} failed to load: {error!r}"
            ) from error
        return algorithm
    suggestion = format_suggestion(name, list_algorithm_names())
    raise NotFoundError(f"there is no algorithm {name[:80]!r}; {suggestion}")


def list_networks() -> dict[str, str]:
    """Return each trunk's module:class by name. A plugin cannot replace a built-in one."""
    return NETWORKS | {
        entry_point.name: entry_point.value
        for entry_point in entry_points(group="maproom.networks")
        if entry_point.name not in NETWORKS
    }
