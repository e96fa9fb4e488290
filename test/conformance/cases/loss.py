"""Loss functions and their layers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Suite

REDUCTIONS = ("mean", "sum", "none")


def regression(suite: Suite) -> None:
    tensor = suite.tensor
    for name, layer in [("mse_loss", "MSELoss"), ("l1_loss", "L1Loss")]:
        loss = suite.operator(name)
        for reduction in REDUCTIONS:
            for x, target in [((), ()), ((3, 5), (3, 5)), ((3, 1), (4,)), ((0, 2), (0, 2))]:
                loss(tensor(*x), tensor(*target), reduction=reduction)
        loss(tensor(4, dtype=torch.float64), tensor(4, dtype=torch.float64))
        loss(tensor(4), tensor(4, dtype=torch.int64))
        loss(tensor(4, dtype=torch.int64), tensor(4, dtype=torch.int64))
        loss(tensor(3), tensor(4))
        loss(tensor(3), tensor(3), reduction="average")
        make = suite.layer(layer)
        make()(tensor(2, 3), tensor(2, 3))
        make(reduction="none")(tensor(2, 3), tensor(2, 3))


def classification(suite: Suite) -> None:
    tensor = suite.tensor

    def numbers(*shape: int) -> torch.Tensor:
        return tensor(*shape, dtype=torch.int64, low=0, high=3)

    def weight(dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return tensor(4, dtype=dtype, low=0.25, high=2)

    for name in ("nll_loss", "cross_entropy"):
        loss = suite.operator(name)
        for reduction in REDUCTIONS:
            for x, target in [((4,), ()), ((6, 4), (6,)), ((2, 4, 3, 2), (2, 3, 2))]:
                loss(tensor(*x), numbers(*target), reduction=reduction)
                loss(tensor(*x), numbers(*target), weight=weight(), ignore_index=2, reduction=reduction)
            loss(tensor(0, 4), numbers(0), reduction=reduction)
            loss(tensor(2, 4), torch.tensor([-100, -100]), reduction=reduction)
        loss(tensor(4), numbers(1))
        loss(tensor(3, 4, dtype=torch.float64), torch.tensor([3, -100, 0]), weight=weight(torch.float64))
        loss(tensor(3, 4), numbers(3).to(torch.uint8))
        loss(torch.tensor([[-math.inf, 1.0], [-math.inf, 2.0], [1000.0, -1000.0]]), torch.tensor([1, -100, 1]))
        for wrong in (torch.tensor([0, 4, 1]), torch.tensor([0, -1, 1]), numbers(2), numbers(3, 1), numbers(3).int()):
            loss(tensor(3, 4), wrong)
        loss(tensor(3, 4), tensor(3))
        loss(tensor(4), numbers(2))
        loss(tensor(), numbers())
        loss(numbers(3, 4), numbers(3))
        loss(tensor(3, 5), numbers(3), weight=weight())
        loss(tensor(3, 4), numbers(3), weight=weight(torch.float64))
        loss(tensor(3, 4), numbers(3), reduction="average")

    loss = suite.operator("cross_entropy.soft")
    for reduction in REDUCTIONS:
        for x, target in [((4,), ()), ((6, 4), (6,)), ((2, 4, 3), (2, 3))]:
            smooth = {"reduction": reduction, "label_smoothing": 0.25}
            loss(tensor(*x), numbers(*target), **smooth)
            loss(tensor(*x), numbers(*target), weight=weight(), ignore_index=1, **smooth)
            loss(tensor(*x), tensor(*x, low=0, high=1), reduction=reduction)
            loss(tensor(*x), tensor(*x, low=0, high=1), weight=weight(), **smooth)
    loss(tensor(3, 4), numbers(3), label_smoothing=1.5)
    loss(tensor(3, 4), tensor(3, 4), ignore_index=1)
    loss(tensor(3, 4), numbers(3, 4))

    for name in ("NLLLoss", "CrossEntropyLoss"):
        make = suite.layer(name)
        make()(tensor(5, 4), numbers(5))
        make(weight=weight(), ignore_index=0, reduction="sum")(tensor(5, 4), numbers(5))
    make(label_smoothing=0.1)(tensor(5, 4), numbers(5))

    loss = suite.operator("binary_cross_entropy_with_logits")
    for reduction in REDUCTIONS:
        for x in [(), (3, 4), (0, 4)]:
            loss(tensor(*x), tensor(*x, low=0, high=1), reduction=reduction)
        loss(tensor(3, 4), tensor(3, 4, low=0, high=1), weight=weight(), pos_weight=weight(), reduction=reduction)
    loss(tensor(3, dtype=torch.float64), tensor(3, dtype=torch.float64, low=0, high=1))
    loss(torch.tensor([-1e4, -1e4, 1e4, 1e4]), torch.tensor([0.0, 1.0, 0.0, 1.0]), reduction="none")
    loss(tensor(3, 1), tensor(3))
    loss(tensor(3, 1), tensor(3, 1), weight=weight())
    loss(tensor(3), numbers(3))
    make = suite.layer("BCEWithLogitsLoss")
    make()(tensor(3, 4), tensor(3, 4, low=0, high=1))
    make(weight=weight(), pos_weight=weight(), reduction="none")(tensor(3, 4), tensor(3, 4, low=0, high=1))


def tails(suite: Suite) -> None:
    far = suite.far()
    exact = suite.exact("binary_cross_entropy_with_logits")
    for level in (1e-6, 1.0):
        logits = far[far.abs() < 20]
        exact.tails(logits, torch.full_like(logits, level), reduction="none")
    loss = suite.operator("binary_cross_entropy_with_logits")
    for level in (0.0, 0.25, 1.0):
        loss.tails(far, torch.full_like(far, level), reduction="none")
        loss.tails(far, torch.full_like(far, level), pos_weight=torch.tensor([3.0]), reduction="none")
    loss(torch.zeros(3), torch.tensor([0.0, 0.25, 1]))
    for name in ("mse_loss", "l1_loss"):
        suite.operator(name).tails(*suite.far_pairs(), reduction="none")
        suite.operator(name)(suite.special(), torch.ones(17), reduction="none")
    logits = torch.stack([far, torch.zeros_like(far), -far], 1)
    for smoothing in (0.0, 0.25):
        suite.operator("cross_entropy").tails(
            logits, torch.arange(len(far)) % 3, reduction="none", label_smoothing=smoothing
        )


def robust(suite: Suite) -> None:
    tensor = suite.tensor
    for name, layer, knee in [("huber_loss", "HuberLoss", "delta"), ("smooth_l1_loss", "SmoothL1Loss", "beta")]:
        loss = suite.operator(name)
        for reduction in REDUCTIONS:
            for x, target in [((), ()), ((3, 5), (3, 5)), ((3, 1), (4,)), ((0, 2), (0, 2))]:
                loss(tensor(*x), tensor(*target), reduction=reduction)
        # The second derivative jumps at a knee, so there it is compared with PyTorch's, and not with differences.
        errors = torch.tensor([-3, -2, -0.5, -0.25, 0, 0.5, 1, 2, 1e4])
        for width in (0.5, 2.0, 0.0, -1.0):
            loss(errors, torch.zeros(9), reduction="none", **{knee: width})
        loss(torch.tensor([-math.inf, -1e30, 1e30, math.inf]), torch.ones(4), reduction="none")
        loss(tensor(4, dtype=torch.float64), tensor(4, dtype=torch.float64), **{knee: 0.3})
        loss(tensor(4, dtype=torch.int64), tensor(4, dtype=torch.int64))
        loss(tensor(3), tensor(4))
        loss(tensor(3), tensor(3), reduction="batchmean")
        make = suite.layer(layer)
        make()(tensor(2, 3), tensor(2, 3))
        make(reduction="none", **{knee: 0.5})(tensor(2, 3), tensor(2, 3))


def probabilities(suite: Suite) -> None:
    tensor = suite.tensor

    def shares(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return tensor(*shape, dtype=dtype, low=0.125, high=0.875)

    loss = suite.operator("kl_div")
    for reduction in (*REDUCTIONS, "batchmean"):
        for x, target in [((), ()), ((3, 5), (3, 5)), ((1, 4), (3, 1))]:
            loss(tensor(*x), shares(*target), reduction=reduction)
            loss(tensor(*x), tensor(*target), reduction=reduction, log_target=True)
    loss.with_limits(tensor(4), torch.tensor([0, 0.25, 0.75, 0]), reduction="none")
    loss.without_gradients(torch.tensor([-math.inf, -math.inf, 1]), torch.tensor([0, 0.5, -1]), reduction="none")
    loss(tensor(4, dtype=torch.float64), shares(4, dtype=torch.float64))
    loss(tensor(4), tensor(4, dtype=torch.int64))
    loss(tensor(3), shares(4))
    loss(tensor(3), shares(3), reduction="average")
    make = suite.layer("KLDivLoss")
    make(reduction="batchmean")(tensor(2, 3), shares(2, 3))
    make(reduction="none", log_target=True)(tensor(2, 3), tensor(2, 3))

    loss = suite.operator("binary_cross_entropy")
    for reduction in REDUCTIONS:
        for x in [(), (3, 4), (0, 4)]:
            loss(shares(*x), shares(*x), reduction=reduction)
        loss(shares(3, 4), shares(3, 4), weight=tensor(4, low=0.25, high=2), reduction=reduction)
    loss(shares(3, dtype=torch.float64), shares(3, dtype=torch.float64))
    # At 0 and 1 PyTorch's gradient for the target is infinite, and wick's is that of the clamped logarithms.
    for_input = suite.operator(
        "binary_cross_entropy.for_input",
        lambda x, target: torch.nn.functional.binary_cross_entropy(x, target.detach(), reduction="none"),
    )
    for level in (0.0, 0.25, 1.0):
        loss(torch.tensor([1e-6, 0.5, 1 - 2**-20]), torch.full((3,), level), reduction="none")
        # PyTorch adds 1e-12 to the divisors of its second derivative, which near 0 is not that of its gradient.
        loss.with_limits(torch.tensor([1e-30, 1e-13, 1e-11]), torch.full((3,), level), reduction="none")
        for_input.with_limits(torch.tensor([0.0, 1.0]), torch.full((2,), level))
    for wrong in (-0.5, 1.5, math.nan):
        loss(torch.tensor([0.5, wrong]), shares(2))
        loss(shares(2), torch.tensor([0.5, wrong]))
    loss(shares(3, 1), shares(3))
    loss(shares(3, 1), shares(3, 1), weight=shares(4))
    loss(shares(3), shares(3, dtype=torch.float64))
    make = suite.layer("BCELoss")
    make()(shares(3, 4), shares(3, 4))
    make(weight=shares(4), reduction="none")(shares(3, 4), shares(3, 4))


def generate(suite: Suite) -> None:
    regression(suite)
    classification(suite)
    tails(suite)
    robust(suite)
    probabilities(suite)
