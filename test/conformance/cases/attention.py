"""Attention, and the layers that are built on it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from ..generate import Suite


def generate(suite: Suite) -> None:
    # The fused path of PyTorch's layers answers differently for padded positions, and skips checks.
    torch.backends.mha.set_fastpath_enabled(False)
    for part in (operator, multihead, encoder):
        part(suite)


def operator(suite: Suite) -> None:
    tensor = suite.tensor
    attend = suite.operator("scaled_dot_product_attention")

    def operands(
        queries: int,
        keys: int,
        depth: int = 4,
        width: int = 3,
        batch: tuple[int, ...] = (),
        dtype: torch.dtype = torch.float32,
    ) -> list[torch.Tensor]:
        return [tensor(*batch, *shape, dtype=dtype) for shape in [(queries, depth), (keys, depth), (keys, width)]]

    for is_causal in (False, True):
        for dtype in suite.FLOATING:
            for queries, keys in [(1, 1), (1, 7), (5, 5), (9, 2), (0, 3), (3, 0)]:
                attend(*operands(queries, keys, batch=(2,), dtype=dtype), is_causal=is_causal)
            # More than one block of queries, and of keys.
            attend(*operands(100, 99, 2, 1, dtype=dtype), is_causal=is_causal)
            attend(*operands(390, 390, 1, 1, dtype=dtype), is_causal=is_causal)
            attend(*operands(2, 800, 2, 2, dtype=dtype), is_causal=is_causal)
        for depth, width in [(1, 1), (17, 16), (8, 70), (4, 0)]:
            attend(*operands(1, 6, depth, width), is_causal=is_causal)
            attend(*operands(10, 11, depth, width), is_causal=is_causal)
    attend(*operands(20, 19, 2, 66))
    attend(tensor(9, 390, low=-1, high=1), tensor(2, 390, low=-1, high=1), tensor(2, 2))
    attend(*operands(2, 3, 0, 2), scale=1.0)
    attend(*operands(2, 3, batch=(0, 2)))
    attend(*operands(2, 3, batch=(2, 1, 2)))
    for scale in (1.0, 0.1, -0.5, 0.0, 30.0):
        attend(*operands(3, 4), scale=scale)

    for shape in [(4, 5), (1, 5), (4, 1), (1, 1), (3, 4, 5), (2, 1, 1, 5), (2, 3, 4, 5), (5, 4), (2, 4, 5)]:
        for dtype in (torch.bool, torch.float32):
            attend(*operands(4, 5, 4, 2, batch=(2, 3)), tensor(*shape, dtype=dtype))
    for dtype in suite.ALL:
        attend(*operands(3, 4, dtype=torch.float64), tensor(3, 4, dtype=dtype))
    attend(*operands(3, 4), tensor(3, 4, dtype=torch.float64))
    attend(*operands(3, 4), tensor(2, 3, 4))
    attend(*operands(3, 3, 4, 4, batch=(1, 2)), tensor(3, 3), is_causal=True)
    positions = torch.arange(400)
    long_mask = torch.stack([positions >= 390, positions < 3, positions < 0, positions % 2 == 0])
    for dtype in suite.FLOATING:
        attend(*operands(4, 400, 1, 2, dtype=dtype), long_mask)
        attend(*operands(2, 3, dtype=dtype), torch.tensor([[-math.inf] * 3, [-math.inf, 0, 1]], dtype=dtype))
        attend(*operands(2, 3, dtype=dtype), torch.tensor([[math.nan, 0, 0], [0, 0, 0]], dtype=dtype))
    attend(*operands(3, 400, 1, 1), long_mask[:1])
    attend(*operands(2, 3), torch.full((2, 3), torch.finfo(torch.float32).min))

    for heads in [(4, 2, 2), (6, 1, 1), (6, 2, 3), (2, 2, 2), (1, 2, 2), (2, 1, 2), (3, 2, 2)]:
        for enable_gqa in (False, True):
            query, key, value = (tensor(2, count, 3 if index else 2, 2) for index, count in enumerate(heads))
            attend(query, key, value, enable_gqa=enable_gqa)
    attend(tensor(1, 4, 3, 2), tensor(1, 2, 3, 2), tensor(1, 2, 3, 2), tensor(4, 3, 3), enable_gqa=True)
    attend(tensor(4, 3, 2), tensor(2, 3, 2), tensor(2, 3, 2), is_causal=True, enable_gqa=True)
    attend(*operands(2, 3), enable_gqa=True)
    attend(tensor(2, 3, 4), tensor(5, 4), tensor(3, 1, 5, 2))

    attend(tensor(2, 4), tensor(3, 5), tensor(3, 2))
    attend(tensor(2, 4), tensor(3, 4), tensor(2, 2))
    attend(tensor(4), tensor(3, 4), tensor(3, 2))
    attend(tensor(2, 4), tensor(3, 4, dtype=torch.float64), tensor(3, 2))
    attend.unsupported(*operands(2, 3), dropout_p=0.5)


def forbidden(suite: Suite, *shape: int) -> torch.Tensor:
    """A layer's bool mask that leaves every query the first key."""
    mask = suite.tensor(*shape, dtype=torch.bool)
    mask[..., 0] = False
    return mask


def multihead(suite: Suite) -> None:
    tensor = suite.tensor
    layer = suite.layer("MultiheadAttention")
    causal = torch.ones(3, 3, dtype=torch.bool).triu(1)

    for need_weights in (True, False):
        weights = {"need_weights": need_weights}
        given = tensor(3, 2, 4), tensor(5, 2, 4), tensor(5, 2, 4)
        for heads in (1, 2, 4):
            layer(4, heads)(*given, **weights)
        extras: list[dict[str, object]] = [{"bias": False, "dropout": 0.5}, {"add_bias_kv": True}]
        extras += [{"add_zero_attn": True}, {"add_bias_kv": True, "add_zero_attn": True}]
        for options in extras:
            layer(4, 2, **options)(*given, **weights)
            layer(4, 2, **options)(*given, attn_mask=tensor(3, 5), key_padding_mask=tensor(2, 5), **weights)
        for mask in [forbidden(suite, 3, 5), tensor(3, 5), forbidden(suite, 4, 3, 5), tensor(5, 3), tensor(2, 3, 5)]:
            layer(4, 2)(*given, attn_mask=mask, **weights)
        for mask in [forbidden(suite, 2, 5), tensor(2, 5), tensor(5, 2), tensor(5), tensor(2, 5, dtype=torch.int64)]:
            layer(4, 2)(*given, key_padding_mask=mask, **weights)
        layer(4, 2)(*given, key_padding_mask=torch.tensor([[True] * 5, [False] * 5]), **weights)
        layer(4, 2)(*given, attn_mask=forbidden(suite, 3, 5), key_padding_mask=forbidden(suite, 2, 5), **weights)
        layer(6, 2, batch_first=True)(tensor(2, 3, 6), tensor(2, 5, 6), tensor(2, 5, 6), **weights)
        layer(4, 2, kdim=3, vdim=5)(tensor(3, 2, 4), tensor(5, 2, 3), tensor(5, 2, 5), **weights)
        layer(4, 2, vdim=3, bias=False)(tensor(3, 4), tensor(5, 4), tensor(5, 3), **weights)
        unbatched = tensor(3, 4), tensor(3, 4), tensor(3, 4)
        layer(4, 2)(*unbatched, attn_mask=tensor(2, 3, 3), key_padding_mask=tensor(3), **weights)
        layer(4, 2)(*unbatched, attn_mask=causal, is_causal=True, **weights)
        layer(4, 2)(*unbatched, attn_mask=causal, key_padding_mask=forbidden(suite, 3), is_causal=True, **weights)
        layer(4, 2)(*unbatched, is_causal=True, **weights)
        layer(4, 2)(*unbatched, average_attn_weights=False, **weights)
        layer(4, 2)(*given, average_attn_weights=False, **weights)
    layer(4, 3)(tensor(3, 4), tensor(3, 4), tensor(3, 4))
    layer(4, 0)(tensor(3, 4), tensor(3, 4), tensor(3, 4))
    layer(4, 2)(tensor(3, 5), tensor(3, 4), tensor(3, 4))
    layer(4, 2)(tensor(3, 4), tensor(3, 4), tensor(2, 4))
    layer(4, 2)(tensor(3, 2, 4), tensor(3, 4), tensor(3, 4))
    layer(4, 2)(tensor(3, 2, 4), tensor(3, 1, 4), tensor(3, 1, 4))


def encoder(suite: Suite) -> None:
    tensor = suite.tensor
    causal = torch.nn.Transformer.generate_square_subsequent_mask(3)

    layer = suite.layer("TransformerEncoderLayer")
    for norm_first in (False, True):
        for activation in ("relu", "gelu"):
            options = {"dim_feedforward": 5, "norm_first": norm_first, "activation": activation}
            layer(6, 2, **options)(tensor(3, 2, 6))
            layer(6, 3, **options, batch_first=True)(tensor(2, 3, 6), None, forbidden(suite, 2, 3))
            layer(6, 1, **options, bias=False, layer_norm_eps=0.1)(tensor(3, 6), causal, is_causal=True)
    layer(6, 2, dim_feedforward=5)(tensor(3, 2, 6), tensor(4, 3, 3), tensor(2, 3))
    layer(6, 2, dim_feedforward=5)(tensor(3, 2, 5))
    layer(6, 2, activation="tanh")(tensor(3, 2, 6))

    def make(count: int, *, norm: bool = False, **options: object) -> torch.nn.Module:
        one = torch.nn.TransformerEncoderLayer(6, 2, **options)
        return torch.nn.TransformerEncoder(one, count, torch.nn.LayerNorm(6) if norm else None, False)

    stack = suite.layer("TransformerEncoder", make)
    stack(1, dim_feedforward=5)(tensor(3, 2, 6))
    normed = stack(2, dim_feedforward=5, norm=True, norm_first=True)
    # Unless told otherwise, PyTorch recognises a causal mask and drops it, so that the mask gets no gradient.
    normed.without_gradients(tensor(3, 2, 6), causal)
    normed(tensor(3, 2, 6), causal, is_causal=False)
    stack(2, dim_feedforward=5)(tensor(3, 6), causal, is_causal=True)
    stack(3, dim_feedforward=5, batch_first=True)(tensor(2, 3, 6), None, forbidden(suite, 2, 3))
