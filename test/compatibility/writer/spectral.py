"""The Fourier transforms."""

import torch
from text import Recipe, values

FORWARD_NORMS = ["backward", "ortho", "forward"]


def add_to(recipe: Recipe) -> None:
    rfft = recipe.operator(
        "rfft", lambda a, x: torch.view_as_real(torch.fft.rfft(x, norm=FORWARD_NORMS[a.scale])), scale=0
    )
    irfft = recipe.operator(
        "irfft",
        lambda a, x: torch.fft.irfft(torch.view_as_complex(x), a.n, norm=FORWARD_NORMS[2 - a.scale]),
        scale=0,
        n=1,
    )
    rfft(values(2, 8))
    rfft(values(11).double(), scale=1)
    rfft(values(6), scale=2)
    irfft(values(3, 1, 2))
    irfft(values(6, 2).double(), scale=1, n=11)
    irfft(values(2, 5, 2), scale=2, n=8)
