"""The workloads in PyTorch, under the member names of wick's modules, so that one checkpoint loads into both.

A model returns a tuple that starts with its result. One with state takes that last, and returns the next last.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

SHARED = Path(__file__).parents[3] / "shared/models"
BLOCK = 64  # Samples in a call of wavenet.
TOKENS = 128  # In the encoder's input, and in the decoder's cache.

Tensors = tuple[Tensor, ...]


@dataclass
class Workload:
    model: nn.Module
    inputs: Tensors
    state: Tensors = ()
    for_wick: dict[str, Tensor] = field(default_factory=dict)  # Inputs that only wick's module takes, by file name.


def group(**children: nn.Module) -> nn.ModuleDict:
    return nn.ModuleDict(children)


class Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2, self.fc3 = nn.Linear(64, 128), nn.Linear(128, 128), nn.Linear(128, 10)

    def forward(self, x: Tensor) -> Tensors:
        return (self.fc3(self.fc2(self.fc1(x).relu()).relu()),)


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell, self.head = nn.LSTMCell(1, 32), nn.Linear(32, 1)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> Tensors:
        h, c = self.cell(x, (h, c))
        return self.head(h), h, c


class Chain(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(0.95 + 0.1 * torch.rand(8))
        self.shift = nn.Parameter(0.3 + 0.1 * torch.rand(8))
        self.offset = nn.Parameter(0.2 + 0.1 * torch.rand(8))

    def forward(self, x: Tensor) -> Tensors:
        for _ in range(25):
            x = (x * self.scale + self.shift).relu() - self.offset
        return (x,)


class Silero(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stft_conv = nn.Conv1d(1, 258, 256, 128, bias=False)
        self.conv1, self.conv2 = nn.Conv1d(129, 128, 3, 1, 1), nn.Conv1d(128, 64, 3, 2, 1)
        self.conv3, self.conv4 = nn.Conv1d(64, 64, 3, 2, 1), nn.Conv1d(64, 128, 3, 1, 1)
        self.lstm_cell, self.final_conv = nn.LSTMCell(128, 128), nn.Conv1d(128, 1, 1)

    def forward(self, samples: Tensor, context: Tensor, h: Tensor, c: Tensor) -> Tensors:
        spectrum = self.stft_conv(functional.pad(torch.cat([context, samples], 1).unsqueeze(1), (0, 64), "reflect"))
        real, imaginary = spectrum[:, :129], spectrum[:, 129:]
        x = (real * real + imaginary * imaginary).sqrt()
        for conv in self.conv1, self.conv2, self.conv3, self.conv4:
            x = conv(x).relu()
        h, c = self.lstm_cell(x.view(1, 128), (h, c))
        return self.final_conv(h.relu().unsqueeze(2)).sigmoid().squeeze(2), samples[:, -64:].clone(), h, c


class WaveLayer(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(channels, channels, 3, dilation=dilation)
        self.mix, self.out = nn.Conv1d(1, channels, 1, bias=False), nn.Conv1d(channels, channels, 1)

    def forward(self, x: Tensor, dry: Tensor, past: Tensor) -> Tensors:
        window = torch.cat([past, x], 2)
        z = (self.conv(window) + self.mix(dry)).tanh()
        return x + self.out(z), z, window[:, :, BLOCK:].contiguous()


class WaveStack(nn.Module):
    def __init__(self, in_channels: int, channels: int, head_channels: int, head_bias: bool) -> None:
        super().__init__()
        self.rechannel = nn.Conv1d(in_channels, channels, 1, bias=False)
        self.layers = nn.ModuleList(WaveLayer(channels, 2**layer) for layer in range(10))
        self.head = nn.Conv1d(channels, head_channels, 1, bias=head_bias)

    def forward(self, x: Tensor, dry: Tensor, skip: Tensor | None, pasts: Tensors) -> Tensors:
        x, nexts = self.rechannel(x), []
        for layer, past in zip(self.layers, pasts, strict=True):
            x, z, past = layer(x, dry, past)
            skip = z if skip is None else skip + z
            nexts.append(past)
        return x, self.head(skip), *nexts


class WaveNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stacks = nn.ModuleList([WaveStack(1, 16, 8, False), WaveStack(16, 8, 1, True)])
        self.scale = nn.Parameter(torch.ones(1))

    def forward(self, dry: Tensor, *pasts: Tensor) -> Tensors:
        x, skip, *first = self.stacks[0](dry, dry, None, pasts[:10])
        _, skip, *second = self.stacks[1](x, dry, skip, pasts[10:])
        return skip * self.scale, *first, *second


def convolution(in_channels: int, out: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(in_channels, out, kernel, stride, kernel // 2, groups=groups, bias=False)


class BasicBlock(nn.Module):
    def __init__(self, in_channels: int, out: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(in_channels, out, 3, out // in_channels), nn.BatchNorm2d(out)
        self.conv2, self.bn2 = convolution(out, out, 3), nn.BatchNorm2d(out)
        shortcut = [convolution(in_channels, out, 1, 2), nn.BatchNorm2d(out)] if out != in_channels else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)
        return y.relu()


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(BasicBlock(max(64, out // 2), out), BasicBlock(out, out)) for out in (64, 128, 256, 512)
        )
        self.fc = nn.Linear(512, 1000)

    def forward(self, x: Tensor) -> Tensors:
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return (self.fc(functional.adaptive_avg_pool2d(x, 1).flatten(1)),)


def normed(in_channels: int, out: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    layers = nn.Sequential()
    layers.conv, layers.norm = convolution(in_channels, out, kernel, stride, groups), nn.BatchNorm2d(out)
    return layers


class InvertedResidual(nn.Module):
    def __init__(self, in_channels: int, hidden: int, out: int, stride: int) -> None:
        super().__init__()
        self.expand = normed(in_channels, hidden) if hidden != in_channels else None
        self.depthwise, self.project = normed(hidden, hidden, 3, stride, hidden), normed(hidden, out)
        self.residual = stride == 1 and in_channels == out

    def forward(self, x: Tensor) -> Tensor:
        y = x if self.expand is None else functional.relu6(self.expand(x))
        y = self.project(functional.relu6(self.depthwise(y)))
        return x + y if self.residual else y


class MobileNetV2(nn.Module):
    # Expansion, channels, blocks and stride.
    STAGES = (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.blocks, channels = normed(3, 32, 3, 2), nn.Sequential(), 32
        for expansion, out, count, stride in self.STAGES:
            for block in range(count):
                self.blocks.append(InvertedResidual(channels, channels * expansion, out, 1 if block else stride))
                channels = out
        self.top, self.classifier = normed(320, 1280), nn.Linear(1280, 1000)

    def forward(self, x: Tensor) -> Tensors:
        x = functional.relu6(self.top(self.blocks(functional.relu6(self.stem(x)))))
        return (self.classifier(functional.adaptive_avg_pool2d(x, 1).flatten(1)),)


class BertOutput(nn.Module):
    def __init__(self, in_features: int) -> None:
        super().__init__()
        self.dense, self.LayerNorm = nn.Linear(in_features, 384), nn.LayerNorm(384, 1e-12)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.LayerNorm(self.dense(x) + residual)


class BertAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(384, 384) for _ in range(3))

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = (part(x).view(1, -1, 12, 32).transpose(1, 2) for part in (self.query, self.key, self.value))
        # Only PyTorch has a kernel for the whole. The exporters would expand it with guards that cost time.
        if torch.onnx.is_in_onnx_export() or torch.compiler.is_exporting():
            y = (q @ k.transpose(2, 3) * 32**-0.5 + bias).softmax(-1) @ v
        else:
            y = functional.scaled_dot_product_attention(q, k, v, bias)
        return y.transpose(1, 2).reshape(1, -1, 384)


class BertLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.ModuleDict({"self": BertAttention(), "output": BertOutput(384)})
        self.intermediate, self.output = group(dense=nn.Linear(384, 1536)), BertOutput(1536)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        x = self.attention["output"](self.attention["self"](x, bias), x)
        return self.output(functional.gelu(self.intermediate["dense"](x)), x)


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embeddings = group(
            word_embeddings=nn.Embedding(30522, 384),
            position_embeddings=nn.Embedding(512, 384),
            token_type_embeddings=nn.Embedding(2, 384),
            LayerNorm=nn.LayerNorm(384, 1e-12),
        )
        self.encoder = group(layer=nn.ModuleList(BertLayer() for _ in range(6)))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensors:
        words, positions, types, norm = self.embeddings.values()
        x = norm(words(ids) + types(torch.zeros_like(ids)) + positions(torch.arange(TOKENS)))
        weights = mask.float()
        bias = (weights.view(1, 1, 1, -1) - 1) * 1e30
        for layer in self.encoder["layer"].children():
            x = layer(x, bias)
        return (functional.normalize((x * weights.unsqueeze(2)).sum(1) / weights.sum(1, True).clamp(1e-9)),)


class GptBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(768), nn.LayerNorm(768)
        self.attn = group(c_attn=nn.Linear(768, 2304), c_proj=nn.Linear(768, 768))
        self.mlp = group(c_fc=nn.Linear(768, 3072), c_proj=nn.Linear(3072, 768))

    def split(self, x: Tensor) -> Tensors:
        return tuple(self.attn["c_attn"](self.ln_1(x)).view(-1, 36, 64).transpose(0, 1).split(12))

    def finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.attn["c_proj"](attended.transpose(0, 1).reshape(-1, 768))
        return x + self.mlp["c_proj"](functional.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate="tanh"))

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensors:
        """Reads the cache where it is and returns only the new entries, so that no peer pays for copying it."""
        q, k, v = self.split(x)
        shares = (torch.cat([q @ keys, (q * k).sum(2, True)], 2) / 8).softmax(2)
        return self.finish(x, shares[:, :, :TOKENS] @ values + shares[:, :, TOKENS:] * v), k, v


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wte, self.wpe = nn.Embedding(50257, 768), nn.Embedding(1024, 768)
        self.h, self.ln_f = nn.Sequential(*(GptBlock() for _ in range(6))), nn.LayerNorm(768)
        for table in self.wte, self.wpe:
            nn.init.normal_(table.weight, std=0.02)

    def cache_of(self, prompt: Tensor) -> list[Tensor]:
        x, cache = self.wte(prompt) + self.wpe.weight[:TOKENS], []
        for block in self.h:
            q, k, v = block.split(x)
            x = block.finish(x, functional.scaled_dot_product_attention(q, k, v, is_causal=True))
            cache += [k.transpose(1, 2).contiguous(), v.contiguous()]
        return cache

    def forward(self, token: Tensor, *cache: Tensor) -> Tensors:
        x, entries = self.wte(token) + self.wpe(torch.tensor([TOKENS])), []
        for index, block in enumerate(self.h):
            x, k, v = block(x, cache[2 * index], cache[2 * index + 1])
            entries += [k, v]
        return functional.linear(self.ln_f(x), self.wte.weight), torch.cat(entries)


def checkpoint_of(model: nn.Module) -> dict[str, Tensor]:
    """GPT-2's checkpoints hold the weights of its linear layers as [in, out]."""
    transposed = isinstance(model, Decoder)
    return {
        name: (tensor.t() if transposed and ".c_" in name else tensor).contiguous()
        for name, tensor in model.state_dict().items()
    }


def published(model: nn.Module, folder: str) -> nn.Module:
    """Keeps the random weights if the published ones are not there."""
    if (file := SHARED / folder / "weights.safetensors").exists():
        model.load_state_dict(load_file(file))
    return model


def vision(model: nn.Module) -> Workload:
    """Fits the batch norms to the image. Otherwise the signal would fade, and any output would pass the check."""
    image = torch.randn(1, 3, 224, 224)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            nn.init.uniform_(module.bias, 0, 1)
    model.train()(image)
    return Workload(model, (image,))


def silero() -> Workload:
    state = torch.zeros(1, 64), torch.zeros(1, 128), torch.zeros(1, 128)
    return Workload(published(Silero(), "silero_vad"), (0.3 * (torch.arange(512) * 0.08).sin().view(1, -1),), state)


def wavenet() -> Workload:
    state = tuple(torch.zeros(1, channels, 2 * 2**layer) for channels in (16, 8) for layer in range(10))
    return Workload(published(WaveNet(), "amp_wavenet"), (0.1 * torch.randn(1, 1, BLOCK),), state)


def decode() -> Workload:
    model, prompt = Decoder(), torch.randint(50257, (TOKENS,))
    return Workload(model, (torch.randint(50257, (1,)), *model.cache_of(prompt)), for_wick={"prompt": prompt})


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "mlp": lambda: Workload(Mlp(), (torch.randn(1, 64),)),
    "lstm": lambda: Workload(Lstm(), (torch.randn(1, 1),), (torch.zeros(1, 32), torch.zeros(1, 32))),
    "chain": lambda: Workload(Chain(), (torch.randn(8),)),
    "silero": silero,
    "wavenet": wavenet,
    "resnet18": lambda: vision(ResNet18()),
    "mobilenet": lambda: vision(MobileNetV2()),
    "encoder": lambda: Workload(Encoder(), (torch.randint(30522, (1, TOKENS)), torch.ones(1, TOKENS).long())),
    "decode": decode,
}
