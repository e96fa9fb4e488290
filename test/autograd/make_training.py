"""Writes training.safetensors: what PyTorch's optimisers, clipping and norms in training mode make of seeded inputs."""

import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn, optim
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR, StepLR

STEPS = 6
OPTIMIZERS = {
    "sgd": lambda p: optim.SGD(p, lr=0.1),
    "momentum": lambda p: optim.SGD(p, lr=0.1, momentum=0.9, dampening=0.3, weight_decay=0.05),
    "nesterov": lambda p: optim.SGD(p, lr=0.1, momentum=0.8, nesterov=True),
    "adam": optim.Adam,
    "amsgrad": lambda p: optim.Adam(p, lr=0.1, betas=(0.8, 0.5), eps=0.01, weight_decay=0.05, amsgrad=True),
    "adamw": lambda p: optim.AdamW(p, lr=0.1),
    "rmsprop": optim.RMSprop,
    "centered": lambda p: optim.RMSprop(p, lr=0.1, alpha=0.8, eps=0.01, weight_decay=0.05, momentum=0.7, centered=True),
}
SCHEDULES = {
    "linear_default": LinearLR,
    "linear": lambda o: LinearLR(o, start_factor=0.9, end_factor=0, total_iters=7),
    "step": lambda o: StepLR(o, step_size=3, gamma=0.5),
    "cosine": lambda o: CosineAnnealingLR(o, T_max=8, eta_min=0.01),
    "warm_cosine": lambda o: SequentialLR(o, [LinearLR(o, 0.1, total_iters=4), CosineAnnealingLR(o, T_max=12)], [4]),
    "three": lambda o: SequentialLR(o, [LinearLR(o), StepLR(o, 2), CosineAnnealingLR(o, T_max=5)], [3, 8]),
}
NORMS = {
    "batch1d": (nn.BatchNorm1d(3), (5, 3)),
    "batch2d": (nn.BatchNorm2d(3, momentum=0.3), (2, 3, 4, 2)),
    "instance1d": (nn.InstanceNorm1d(3, track_running_stats=True), (2, 3, 5)),
}

torch.manual_seed(0)
start = {"weight": torch.randn(2, 3), "bias": torch.randn(2)}
gradients = {name: torch.randn(STEPS, *value.shape) for name, value in start.items()}
saved = {f"start.{name}": value for name, value in start.items()}
saved |= {f"gradients.{name}": value for name, value in gradients.items()}


def parameters_with_gradients() -> dict[str, nn.Parameter]:
    parameters = {name: nn.Parameter(value.clone()) for name, value in start.items()}
    for name, parameter in parameters.items():
        parameter.grad = gradients[name][0].clone()
    return parameters


# The bias has no gradient in the first two steps, and the learning rate is halved before the fourth.
for label, make in OPTIMIZERS.items():
    parameters = parameters_with_gradients()
    optimizer = make(parameters.values())
    for step in range(STEPS):
        for name, parameter in parameters.items():
            parameter.grad = None if name == "bias" and step < 2 else gradients[name][step].clone()
        if step == 3:
            optimizer.param_groups[0]["lr"] /= 2
        optimizer.step()
    saved |= {f"{label}.{name}": parameter.detach() for name, parameter in parameters.items()}

for norm_type in (1, 2, math.inf):
    parameters = parameters_with_gradients()
    saved[f"clip_{norm_type}.norm"] = nn.utils.clip_grad_norm_(parameters.values(), 0.5, norm_type)
    saved |= {f"clip_{norm_type}.{name}": parameter.grad for name, parameter in parameters.items()}

for label, (norm, shape) in NORMS.items():
    inputs = torch.randn(3, *shape) * 2 + 1
    saved[f"{label}.inputs"] = inputs
    saved[f"{label}.outputs"] = torch.stack([norm(x) for x in inputs]).detach()
    saved |= {f"{label}.{name}": buffer for name, buffer in norm.named_buffers()}

for label, make in SCHEDULES.items():
    optimizer = optim.SGD(parameters_with_gradients().values(), lr=0.3)
    schedule = make(optimizer)
    rates = []
    for _ in range(20):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        schedule.step()
    saved[f"rates.{label}"] = torch.tensor(rates, dtype=torch.float64)

# Two batches to a step. Only the second batch uses the bias.
parameters = {name: nn.Parameter(value.clone()) for name, value in start.items()}
optimizer = optim.AdamW(parameters.values(), lr=0.1, eps=0.5)
for step in range(STEPS):
    for name in ["weight", "bias"] if step == 1 else ["weight"]:
        ((parameters[name] * gradients[name][step]).square().sum() / 2).backward()
    if step % 2 == 1:
        optimizer.step()
        optimizer.zero_grad()
saved |= {f"accumulated.{name}": parameter.detach() for name, parameter in parameters.items()}

save_file(saved, Path(__file__).with_name("training.safetensors"))
