"""Fourier transforms and their windows. Complex tensors go in and come out with a last dimension of 2."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..generate import Suite


def giving_pairs(function: Callable[..., torch.Tensor], **fixed: object) -> Callable[..., torch.Tensor]:
    return lambda *arguments, **options: torch.view_as_real(function(*arguments, **options, **fixed))


def taking_pairs(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    return lambda x, *arguments, **options: function(torch.view_as_complex(x.contiguous()), *arguments, **options)


def transforms(suite: Suite) -> None:
    tensor = suite.tensor
    rfft = suite.operator("rfft", giving_pairs(torch.fft.rfft))
    irfft = suite.operator("irfft", taking_pairs(torch.fft.irfft))
    for dtype in suite.FLOATING:
        for n in [1, 2, 3, 8, 11, 15, 22, 28, 64]:
            rfft(tensor(2, n, dtype=dtype))
            irfft(tensor(2, n // 2 + 1, 2, dtype=dtype), n=n)
    for case, pairs in [(rfft, ()), (irfft, (2,))]:
        for norm in ["backward", "forward", "ortho", "other"]:
            case(tensor(6, *pairs), norm=norm)
        for dim in [0, 1, -1, -3, 3, -4]:
            case(tensor(3, 4, 5, *pairs), dim=dim)
        for n in [-1, 0, 1, 4, 7, 16]:
            case(tensor(7, 2, *pairs), n=n, dim=0)
        case(tensor(1, *pairs))
        case(tensor(*pairs))
    rfft(tensor(5, dtype=torch.int64))
    rfft(tensor(3, 0))
    irfft(tensor(4, 3))


def short_time_transforms(suite: Suite) -> None:
    tensor = suite.tensor
    stft = suite.operator("stft", giving_pairs(torch.stft, return_complex=True))
    istft = suite.operator("istft", taking_pairs(torch.istft))
    for dtype in suite.FLOATING:
        for n in [7, 8]:
            window = tensor(n, dtype=dtype, low=1, high=2)
            for options in [{}, {"center": False}, {"normalized": True}, {"onesided": False}]:
                bins = n if "onesided" in options else n // 2 + 1
                stft(tensor(2, 19, dtype=dtype), n, hop_length=3, window=window, **options)
                istft(tensor(2, bins, 4, 2, dtype=dtype), n, hop_length=3, window=window, **options)
    for case, x in [(stft, tensor(20)), (istft, tensor(5, 4, 2))]:
        case(x, 8)
        case(x, 8, win_length=5)
        case(x, 8, win_length=5, window=tensor(5, low=1, high=2))
        case(x, 8, win_length=9)
        case(x, 8, window=tensor(7))
        case(x, 8, hop_length=0)
        case(x, 8, hop_length=9)
        case(x, 0)
        case(x, 64)
        case(x[None, None], 8)
    for mode in ["constant", "replicate", "circular", "other"]:
        stft(tensor(13), 8, pad_mode=mode)
    stft(tensor(13, dtype=torch.int64), 8)
    stft(tensor(7), 8, center=False)
    for length in [3, 10, 15]:
        istft(tensor(5, 4, 2), 8, length=length)
    istft(tensor(8, 4, 2), 8)
    istft(tensor(8, 4, 2), 8, onesided=True)
    istft(tensor(5, 4, 2), 8, window=torch.hann_window(8))
    istft(tensor(5, 4, 2), 8, window=torch.hann_window(8), center=False)
    istft(tensor(5, 4, 2), 8, window=torch.hann_window(8), hop_length=8)


def windows(suite: Suite) -> None:
    for name in ["hann", "hamming", "blackman", "bartlett"]:
        window = suite.operator(f"{name}_window", dynamic=False)
        for length in [-1, 0, 1, 2, 7, 16]:
            window(length)
            window(length, periodic=False, dtype=torch.float64)
        window(4, dtype=torch.int64)
    suite.operator("hamming_window", dynamic=False)(9, periodic=True, alpha=0.6, beta=0.3)


def generate(suite: Suite) -> None:
    transforms(suite)
    short_time_transforms(suite)
    windows(suite)
