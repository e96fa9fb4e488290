"""Repeats in PyTorch the first updates that cart_pole recorded, and fails unless the losses agree.

    python reference.py RECORD

It takes the starting weights, the rollouts and the rows of each batch from the record. It computes the rest itself.
"""

import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.distributions import Categorical
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR

CARTS = 16
UPDATES = 1920
WARM_UP = 20
ROLLOUTS = 2
TOLERANCE = 1e-4


def network(outputs: int) -> nn.Module:
    layers = {"fc1": nn.Linear(4, 64), "tanh1": nn.Tanh(), "fc2": nn.Linear(64, 64), "tanh2": nn.Tanh()}
    return nn.Sequential(OrderedDict(layers, head=nn.Linear(64, outputs)))


def advantages_of(errors: torch.Tensor, ended: torch.Tensor) -> torch.Tensor:
    later = torch.zeros(CARTS)
    steps = []
    for error, has_ended in zip(errors.view(-1, CARTS).flip(0), ended.view(-1, CARTS).flip(0), strict=True):
        later = error + 0.98 * 0.95 * (1 - has_ended) * later
        steps.append(later)
    return torch.cat(steps[::-1])


def main(record: Path) -> int:
    nets = nn.ModuleDict({"policy": network(2), "critic": network(1)})
    start = load_file(record / "start.safetensors")
    nets.load_state_dict({name: start[name] for name in nets.state_dict()})
    optimizer = torch.optim.Adam(nets.parameters(), lr=2e-3, eps=1e-5)
    parts = [LinearLR(optimizer, 0.1, total_iters=WARM_UP), CosineAnnealingLR(optimizer, UPDATES - WARM_UP)]
    schedule = SequentialLR(optimizer, parts, [WARM_UP])

    differences = []
    for rollout in range(ROLLOUTS):
        before, after, actions, failed, ended, batches, losses = (
            torch.from_numpy(np.load(record / f"{rollout}_{name}.npy"))
            for name in ("before", "after", "actions", "failed", "ended", "batches", "losses")
        )
        with torch.no_grad():
            log_probs = Categorical(logits=nets.policy(before)).log_prob(actions)
            values = nets.critic(before)[:, 0]
            advantages = advantages_of(1 + 0.98 * nets.critic(after)[:, 0] * (1 - failed) - values, ended)
            returns = advantages + values
        for rows, recorded in zip(batches, losses, strict=True):
            scaled = (advantages[rows] - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
            choices = Categorical(logits=nets.policy(before[rows]))
            ratio = (choices.log_prob(actions[rows]) - log_probs[rows]).exp()
            gain = torch.minimum(ratio * scaled, ratio.clamp(0.8, 1.2) * scaled).mean()
            value_loss = nn.functional.huber_loss(nets.critic(before[rows])[:, 0], returns[rows])
            loss = 0.5 * value_loss - gain - 0.01 * choices.entropy().mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(nets.parameters(), 0.5)
            optimizer.step()
            schedule.step()
            differences.append((loss.detach() - recorded).abs())

    worst = torch.stack(differences).max().item()
    verdict = "match" if worst <= TOLERANCE else "differ from"
    print(f"the first {len(differences)} losses {verdict} PyTorch's: the largest difference is {worst:.2g}")
    return 0 if worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
