"""Writes training.safetensors: what PyTorch's optimisers, clipping and norms in training mode make of seeded inputs."""

import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn, optim

STEPS = 6
OPTIMIZERS = {
    "sgd": lambda p: optim.SGD(p, lr=0.1),
    "momentum": lambda p: optim.SGD(p, lr=0.1, momentum=0.9, dampening=0.3, weight_decay=0.05),
    "nesterov": lambda p: optim.SGD(p, lr=0.1, momentum=0.8, nesterov=True),
    "adam": optim.Adam,
    "amsgrad": lambda p: optim.Adam(p, lr=0.1, betas=(0.8, 0.5), eps=0.01, weight_decay=0.05, amsgrad=True),
    "adamw": lambda p: optim.AdamW(p, lr=0.1),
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

save_file(saved, Path(__file__).with_name("training.safetensors"))
