"""Train an agent with sb3-contrib's MaskablePPO on one log, and judge it on others.

pip install sb3-contrib
python examples/train_agent.py TRAINING_LOG HELD_OUT_LOG...
"""

import sys
import time

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

import batwise

QUEUE, STEPS, HIDDEN = 32, 120_000, 16
GUARD = "2d"  # short episodes cannot teach that a job must not be put off for months


class RowByRow(nn.Module):
    """One small network scores each job, so what it learns holds for any place in the queue."""

    latent_dim_pi, latent_dim_vf = QUEUE, HIDDEN

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.columns = columns
        self.score = nn.Sequential(nn.Linear(columns, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1))
        self.value = nn.Sequential(nn.Linear(columns, HIDDEN), nn.Tanh())

    def forward(self, flat: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(flat), self.forward_critic(flat)

    def forward_actor(self, flat: torch.Tensor) -> torch.Tensor:
        return 10 * self.score(flat.view(len(flat), -1, self.columns) - 0.4).squeeze(-1)

    def forward_critic(self, flat: torch.Tensor) -> torch.Tensor:
        return self.value(flat.view(len(flat), QUEUE, -1).mean(1))


class RowPolicy(MaskableActorCriticPolicy):
    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = RowByRow(self.features_dim // QUEUE)

    def _build(self, schedule: object) -> None:
        super()._build(schedule)
        self.action_net = nn.Identity()  # the scores are the logits


def train(path: str) -> MaskablePPO:
    log = batwise.read_log(path)

    def make() -> gymnasium.Env:
        options = {"jobs": 256, "queue": QUEUE, "reward": "wait", "guard": GUARD}
        return gymnasium.make("batwise.gym:Scheduling-v0", log=log, **options)

    environments = VecNormalize(DummyVecEnv([make] * 16), norm_obs=False)
    options = {"n_steps": 512, "batch_size": 1024, "n_epochs": 4, "learning_rate": 1e-3}
    model = MaskablePPO(
        RowPolicy, environments, seed=0, policy_kwargs={"ortho_init": False}, **options
    )
    return model.learn(STEPS)


def main(training: str, *held_out: str) -> None:
    torch.set_num_threads(1)
    began = time.perf_counter()
    network = train(training).policy.mlp_extractor
    print(f"Trained in {time.perf_counter() - began:.0f} s")

    @torch.no_grad()
    def choose(observation: np.ndarray, mask: np.ndarray) -> int:
        scores = network.forward_actor(torch.from_numpy(observation)[None])[0].numpy()
        return int(np.where(mask, scores, -np.inf).argmax())

    policies = ["fcfs", "saf", batwise.Agent(choose)]  # with more rows than it trained on
    table = batwise.evaluate(held_out, policies, guard=GUARD, cores=1)
    print(
        table[["workload", "policy", "mean_bsld", "mean_wait", "max_wait"]].to_string(index=False)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
