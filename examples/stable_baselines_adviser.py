"""Takes a Stable-Baselines3 policy from training to advising. Needs `maproom up`.

    pip install stable-baselines3
    python examples/stable_baselines_adviser.py [STEPS]

It trains PPO on `tank-duel`, exports the policy as ONNX, stores it as the model `sb3`, activates
it for that scenario, and commands an exercise with its proposals.
"""

import sys

import onnx
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from maproom.client import connect
from maproom.envs import gym_env
from maproom.inference.manifest import METADATA_KEY, Manifest
from maproom.v1.game_pb2 import Result

SCENARIO = "tank-duel"
OPPONENT = "random"


class ScoreNetwork(torch.nn.Module):
    """Maps Maproom's inputs, by name, to a score for each unit's actions."""

    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        features = self.policy.extract_features(observation)
        logits = self.policy.action_net(self.policy.mlp_extractor.forward_actor(features))
        mask = observation["action_mask"]
        scores = logits.reshape(mask.shape)
        # In training a masked action meant hold, which is action 0, so hold inherits its score.
        best_masked_score = torch.where(mask, -1e9, scores).amax(dim=2, keepdim=True)
        return torch.cat([scores[..., :1].maximum(best_masked_score), scores[..., 1:]], dim=2)


def export_policy(policy, env):
    """Return one ONNX file. An MLP has fixed sizes, so it serves only scenarios that fit them."""
    observation, _ = env.reset(seed=0)
    inputs = {name: torch.as_tensor(array)[None] for name, array in observation.items()}
    program = torch.onnx.export(
        ScoreNetwork(policy).eval(),
        kwargs={"observation": inputs},
        input_names=list(inputs),
        output_names=["scores"],
        external_data=False,
        verbose=False,
    )
    model = program.model_proto
    model.metadata_props.add(key=METADATA_KEY, value=Manifest.of(env.game).model_dump_json())
    onnx.checker.check_model(model)
    return model.SerializeToString()


def create_env():
    return gym_env(SCENARIO, opponent=OPPONENT)


def main(step_count):
    torch.set_num_threads(1)
    with connect() as client:
        envs = make_vec_env(create_env, n_envs=16, seed=0)
        ppo = PPO("MultiInputPolicy", envs, n_steps=64, batch_size=256, learning_rate=1e-3, seed=0)
        ppo.learn(step_count)

        model = client.add_model(export_policy(ppo.policy, create_env()), "sb3")
        # Without `force`, a model that plays worse than the active one is refused.
        client.activate_model(model.name, model.version, force=True, for_scenario=SCENARIO)

        exercise = client.start(SCENARIO, seed=1, opponent=OPPONENT)
        for turn in exercise.decisions():
            plans = {option.source: option for option in turn.advice.options}
            exercise.approve(plans.get("model", turn.advice.options[0]))
        result = Result.Name(exercise.turn().exercise.result)
        print(f"{model.name} v{model.version} advised exercise {exercise.id}: {result}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60_000)
