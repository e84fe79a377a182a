"""Each learner's settings. The trainer service validates them, so nothing here imports torch.

Field names are `--set` keys. `Recipe.resolve_settings` decides the values that a run uses.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

Fraction = Annotated[float, Field(ge=0, le=1)]
PositiveFraction = Annotated[float, Field(gt=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=100)]
Count = Annotated[int, Field(ge=1, le=8_192)]

# Several classes declare these settings, with different defaults.
GameCount = Annotated[
    Count,
    Field(description="Games played in parallel; proportionally fewer for a side of over 2 units."),
]
MinibatchSize = Annotated[
    Count,
    Field(description="Samples (game turns) per gradient step; fewer for a side of over 2 units."),
]
LearningRate = Annotated[PositiveFraction, Field(description="Initial learning rate.")]
FinalRateFraction = Annotated[
    Fraction, Field(description="Final learning rate, as a fraction of the initial one.")
]
UsesMuon = Annotated[
    bool, Field(description="Update weight matrices with Muon, not Adam: slower but better steps.")
]
Discount = Annotated[Fraction, Field(description="Discount factor (gamma), per turn.")]
FinalEpsilon = Annotated[
    Fraction, Field(description="Final probability of a random action (epsilon).")
]
ExplorationFraction = Annotated[
    PositiveFraction,
    Field(description="Fraction of the budget over which epsilon falls from 1 to `last_epsilon`."),
]
UsesCentralCritic = Annotated[
    bool, Field(description="Use a separate critic that sees every unit (MAPPO, MADDPG).")
]


class Settings(BaseModel):
    """The settings of every learner."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    width: Annotated[int, Field(ge=8, le=1_024, multiple_of=8)] = Field(
        default=64, description="Size of the network's hidden layers, in features."
    )
    games: GameCount = 256
    envs_per_update: Annotated[int, Field(ge=1, le=64)] = Field(
        default=4, description="Most scenario sides that share `games` in one update."
    )
    minibatch: MinibatchSize = 1_024
    rate: LearningRate = 2e-3
    last_rate: FinalRateFraction = 0.1
    muon: UsesMuon = False
    weight_decay: Fraction = Field(
        default=0.0, description="Decoupled weight decay of the matrices that Muon updates."
    )
    discount: Discount = 0.99
    threads: Annotated[int, Field(ge=1, le=256)] = Field(
        default=1, description="CPU threads for torch; more do not speed up small networks."
    )

    clone_share: Fraction = Field(
        default=0.0, description="Fraction of the budget spent first on imitating the expert."
    )
    clone_rate: PositiveFraction = Field(
        default=3e-3, description="Initial learning rate of the imitation phase."
    )
    sees_expert: bool = Field(
        default=False, description="Give the network `baseline`'s action as input, also in serving."
    )
    residual: bool = Field(
        default=False,
        description="Start from the expert's orders, and learn where to depart from them.",
    )
    extra_features: bool = Field(
        default=False,
        description="Give the network the game's extra features as inputs, also in serving.",
    )
    input_dropout: Fraction = Field(
        default=0.0,
        description="Fraction of games without the expert's choice and the extra features. "
        "Above 0, the model's callers may omit those inputs.",
    )
    rounds: Annotated[int, Field(ge=0, le=8)] = Field(
        default=3, description="Rounds in which a policy's units coordinate their targets."
    )
    coordinates: bool = Field(
        default=False,
        description="Run those rounds in the hex game too.",
    )

    score_weight: Weight = Field(
        default=1.0, description="Reward weight of own score less enemy score; a win gives 1."
    )
    first_caution: Fraction = Field(
        default=0.0, description="Initial weight of the enemy's score in the reward; it rises to 1."
    )
    random_starts: Fraction = Field(
        default=0.0,
        description="Initial fraction of games whose first turns are random; it falls to 0.",
    )
    threat_shaping: bool = Field(
        default=False, description="Add MADM-PPO's rewards for approach and threat-weighted hits."
    )
    reward_scale: Weight = Field(default=1.0, description="Factor applied to every reward.")
    curriculum: bool = Field(
        default=False, description="Grow the map, and shift the reward from approach to winning."
    )

    @field_validator("residual")
    @classmethod
    def _require_one_expert(cls, residual: bool, info: ValidationInfo) -> bool:
        if residual and info.data.get("sees_expert"):
            raise PydanticCustomError("conflict", "it cannot be combined with sees_expert")
        return residual


class OnPolicySettings(Settings):
    """The settings of actor-critic, A2C, PPO and their variants."""

    games: GameCount = 1_024
    rate: LearningRate = 1.2e-2
    last_rate: FinalRateFraction = 0.15
    muon: UsesMuon = True
    horizon: Count = Field(default=16, description="Rollout length: turns between updates.")
    epochs: Annotated[int, Field(ge=1, le=64)] = Field(
        default=1, description="Passes over each rollout."
    )
    accumulation: Count = Field(
        default=1, description="Minibatches, each of one scenario side, in a gradient step."
    )
    gae_lambda: Fraction = Field(
        default=0.9, description="Lambda of generalized advantage estimation."
    )
    clip: Fraction = Field(
        default=0.2, description="PPO's clip range for the ratio; 0 is the plain policy gradient."
    )
    normalised: bool = Field(default=True, description="Standardize each rollout's advantages.")
    value_weight: Weight = Field(default=0.5, description="Coefficient of the value loss.")
    entropy_weight: Weight = Field(
        default=0.2, description="Initial entropy coefficient, divided among units; it falls to 0."
    )
    central_critic: UsesCentralCritic = False
    counterfactual: bool = Field(
        default=False, description="Give each unit a counterfactual baseline from a central critic."
    )
    stale: bool = Field(
        default=False, description="Correct samples from older weights by V-trace (APPO)."
    )


class ReplaySettings(Settings):
    """The settings of every learner with a replay buffer."""

    games: GameCount = 128
    minibatch: MinibatchSize = 256
    rate: LearningRate = 1e-3
    discount: Discount = 0.97
    capacity: Annotated[int, Field(ge=1_000, le=10**8)] = Field(
        default=100_000, description="Replay capacity in transitions, within about 1 GiB."
    )
    updates: Count = Field(default=1, description="Gradient steps per turn of the parallel games.")
    target_rate: PositiveFraction = Field(
        default=0.02, description="Polyak coefficient (tau) of target networks, per gradient step."
    )
    steps_ahead: Annotated[int, Field(ge=1, le=16)] = Field(
        default=1, description="Turns of reward in an n-step return."
    )


class DQNSettings(ReplaySettings):
    """The settings of DQN and its variants."""

    last_epsilon: FinalEpsilon = 0.03
    exploring_share: ExplorationFraction = 0.3
    double: bool = Field(
        default=False, description="Select the next action with the online network (double DQN)."
    )
    dueling: bool = Field(
        default=False, description="Split Q-values into a state value and advantages."
    )
    noisy: bool = Field(
        default=False, description="Explore by noisy layers, with `last_epsilon` from the start."
    )
    prioritised: bool = Field(default=False, description="Replay transitions by their TD error.")
    atoms: Annotated[int, Field(ge=1, le=101)] = Field(
        default=1, description="Atoms of the return distribution (C51); 1 learns only the mean."
    )
    least_value: float = Field(default=-1.5, description="Return of the lowest atom.")
    most_value: float = Field(default=2.5, description="Return of the highest atom.")
    first_mu: Fraction = Field(
        default=0.0, description="Initial weight of `baseline`'s action in the scores (PK-DQN)."
    )
    last_mu: Fraction = Field(
        default=0.0, description="Weight of `baseline`'s action after `exploring_share` (PK-DQN)."
    )


class NFSPSettings(DQNSettings, OnPolicySettings):
    """The settings of NFSP. Its best response is on-policy if `counterfactual`, and else DQN."""

    warm_share: Fraction = Field(
        default=0.0, description="Fraction of the budget spent first on plain self-play."
    )
    # It damps the cycling that comes from a best response that lags behind the average policy.
    anticipation: Fraction = Field(
        default=0.4, description="Fraction of games in which the opponent plays the best response."
    )
    average_rate: PositiveFraction = Field(
        default=5e-3, description="Initial learning rate of the average policy."
    )
    average_updates: Count = Field(
        default=4, description="Gradient steps of the average policy per round of play."
    )
    average_samples: Count = Field(
        default=1_024, description="Samples per gradient step of the average policy."
    )


class TabularSettings(Settings):
    """The settings of tabular Q-learning."""

    rate: LearningRate = 0.3
    discount: Discount = 0.97
    bins: Annotated[int, Field(ge=2, le=32)] = Field(
        default=4, description="Bins for each feature that indexes the table."
    )
    last_epsilon: FinalEpsilon = 0.03
    exploring_share: ExplorationFraction = 0.5


class DDPGSettings(ReplaySettings):
    """The settings of DDPG, MADDPG and MADDPG-D2."""

    actor_rate: PositiveFraction = Field(
        default=3e-4, description="Initial learning rate of the actor; `rate` is the critic's."
    )
    central_critic: UsesCentralCritic = False
    drifting_noise: Weight = Field(
        default=0.5,
        description="Std. deviation of Ornstein-Uhlenbeck noise; 1 is half the range, or 2 logits.",
    )
    white_noise: Weight = Field(
        default=0.0, description="Std. deviation of Gaussian noise, in `drifting_noise`'s unit."
    )
    two_pools: bool = Field(
        default=False,
        description="Keep transitions with above-average TD error in a separate pool.",
    )
    first_pool_share: Fraction = Field(
        default=0.6, description="Fraction of a minibatch that comes from the high-error pool."
    )
    # Without it the softmax saturates, and no gradient flows through it.
    score_penalty: Weight = Field(
        default=1e-5, description="Coefficient of the L2 penalty on the actor's logits."
    )
    critic_first_share: Fraction = Field(
        default=0.02, description="Fraction of the budget in which only the critic is trained."
    )
