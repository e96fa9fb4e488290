"""Small PyTorch programs that reach every family of rows: programs.py FOLDER [IMPORT_CHECK [NAME...]].

Without IMPORT_CHECK it writes only the files that the test suite keeps, in test/import/data. With it, it exports each
program in every format that PyTorch can, and checks them all.
"""

import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import references
import torch
import torch.jit.mobile
import torch.nn.functional as F
from torch import nn

TORCH = ("exported.pt2", "decomposed.pt2", "scripted.ptl", "traced.ptl")
PT2 = TORCH[:2]
PROGRAMS = {}


def program(*shapes, formats=references.FORMATS, kept=()):
    """Each input is random, with a shape in which "b" and "n" stand for sizes that differ between the two calls."""

    def register(model):
        PROGRAMS[model.__name__] = (model, shapes, formats, kept)
        return model

    return register


@program(("b", 6), ("b", 6), kept=["scripted.ptl"])
class Pointwise(nn.Module):
    def forward(self, x, y):
        p = x.abs() + 1
        return (
            torch.stack(
                [x.exp(), p.log(), p.rsqrt(), x.tanh(), x.erf(), x.sin(), x.cos(), x.atan(), x.floor(), x.round()]
            ),
            torch.stack(
                [
                    F.gelu(x),
                    F.gelu(x, approximate="tanh"),
                    F.silu(x),
                    F.elu(x, 0.5),
                    F.celu(x, 2.0),
                    F.selu(x),
                    F.mish(x),
                ]
            ),
            torch.stack(
                [F.leaky_relu(x, 0.2), F.softplus(x), F.hardtanh(x), F.relu6(x * 9), F.hardswish(x), F.hardsigmoid(x)]
            ),
            torch.stack([2 - x, torch.add(x, y, alpha=3), x / p, 1 / p, p**y, 2**x, x**3, x % 0.7, torch.fmod(x, 0.7)]),
            torch.stack(
                [
                    x.clamp(-0.5, 0.5),
                    x.clamp(min=y),
                    torch.max(x, y),
                    x.masked_fill(y > 0, -2.0),
                    torch.where(x > y, x, 0.5),
                ]
            ),
            torch.div((x * 9).long(), 4, rounding_mode="floor") + torch.div((y * 9).long(), 4, rounding_mode="trunc"),
            ((x > 0) & (y <= 0)) | ~(x != y),
        )


@program(("b", 6), ("b", 6), formats=TORCH)
class RarePointwise(nn.Module):
    def forward(self, x, y):
        return (
            torch.stack(
                [
                    x.asinh(),
                    (x.abs() + 1).acosh(),
                    x.tanh().atanh(),
                    x.frac(),
                    x.sign(),
                    torch.atan2(x, y),
                    torch.lerp(x, y, 0.3),
                ]
            ),
            torch.stack(
                [
                    torch.addcmul(x, x, y, value=2),
                    torch.addcdiv(x, x, y, value=2),
                    F.threshold(x, 0.1, 2.0),
                    F.softshrink(x),
                    F.hardshrink(x),
                ]
            ),
            torch.nan_to_num(x.log(), 1.0),
            F.glu(x),
            torch.logical_xor(x > 0, y > 0),
            F.logsigmoid(x),
        )


@program(("b", "n", 4), kept=["exported.pt2"])
class Reductions(nn.Module):
    def forward(self, x):
        top, where = x.max(1)
        return (
            x.sum(),
            x.sum(1, keepdim=True),
            x.mean((0, 2)),
            x.amin(-1),
            top,
            where,
            x.argmin(2),
            x.prod(2),
            x.cumsum(1),
            x.var(1),
            x.std(2, unbiased=False),
            x.logsumexp(1),
            torch.linalg.vector_norm(x, dim=2),
            (x > 1).any(2),
            (x > 0).sum(1),
            x.softmax(1),
            x.log_softmax(-1),
            x.topk(2)[1],
            x.sort(2, descending=True)[0],
            F.normalize(x, dim=2),
        )


@program(("b", "n", 6), kept=["dynamo.onnx", "traced.onnx"])
class Layouts(nn.Module):
    def forward(self, x):
        b, n = x.size(0), x.size(1)
        left, right = x.chunk(2, -1)
        return (
            x.reshape(b, n, 2, 3).permute(0, 2, 1, 3).flatten(2),
            x.view(b * n, -1).t(),
            x[:, 1:-1:2, ::3],
            x[-1, :, 2],
            x.flip(1),
            torch.cat([right, left, x], -1),
            x.split([1, 5], 2)[1],
            x.unsqueeze(1).expand(-1, 2, -1, -1),
            x.repeat(1, 2, 1),
            x.repeat_interleave(2, 2),
            x.roll(1, 2),
            F.pad(x, (1, 2, 0, 1), value=3.0),
            F.pad(x, (2, 1), mode="reflect"),
            torch.ones(n, n).tril() @ x,
            torch.arange(n).float() / n,
            x[:, : n // 2],
            x.new_zeros(b, 2),
            torch.full((b, n + 1), 2.0),
        )


@program((3, 4, 5), formats=TORCH)
class RareLayouts(nn.Module):
    def forward(self, x):
        rows, columns = torch.meshgrid(x[0, 0], x[1, :, 0], indexing="xy")
        return (
            x.unfold(2, 3, 2),
            x.diagonal(1, 1, 2),
            x.as_strided((2, 3), (7, 2), 1),
            x.movedim(0, 2),
            x.mT,
            rows + columns,
            x.diff(dim=1),
            x.unbind(1)[2],
            x.tile((2,)),
            torch.eye(3, 4),
            torch.linspace(0, 1, 5),
            x.narrow(1, 1, 2),
            F.pixel_shuffle(x.transpose(0, 1), 2),
            torch.einsum("abc,adc->bd", x, x),
            torch.baddbmm(x[:, :, :4], x, x.mT, beta=0.5, alpha=2.0),
            F.cosine_similarity(x, x[:1], 2),
            F.interpolate(x[None], (3, 9), mode="bicubic", antialias=True),
            F.interpolate(x[None], (7, 2), mode="bilinear", antialias=True),
            F.max_pool2d(x, 2, return_indices=True)[1],
        )


# The older ONNX exporter writes a graph for this that ONNX Runtime refuses too.
@program(("b", 5, 4), formats=(*TORCH, "dynamo.onnx"), kept=["exported.pt2", "dynamo.onnx"])
class Indexing(nn.Module):
    def forward(self, x):
        rows, columns = torch.tensor([[0], [-1]]), torch.tensor([3, 0, -2])
        changed = x.clone()
        changed[:, rows, columns] = x[:, :2, 1:] * 2
        return (
            x[:, rows, columns],
            x[rows, :, columns],
            x.index_select(2, columns.abs()),
            x.gather(1, x.argsort(1)),
            changed,
            x.index_add(2, columns.abs(), x[:, :, :3]),
            torch.zeros_like(x).scatter(2, x.argmax(2, keepdim=True), 1.0),
        )


@program(("b", 5), kept=["exported.pt2"])
class Masks(nn.Module):
    def forward(self, x):
        y = x.clone()
        y[x < 0] = 0.5
        return x[x > 0] * 2, (x > 0.3).nonzero(), y, x.masked_select(x > 0).sum()


@program(("b", 4, 6), formats=TORCH, kept=["exported.pt2", "scripted.ptl"])
class Views(nn.Module):
    def forward(self, x):
        y = x * 2
        row = y[:, 1]
        y[:, :, 0] = 7.0
        y.transpose(1, 2)[:, 2:4].mul_(3)
        y.view(-1, 24)[:, -1] += 1
        y.chunk(2, 2)[1].neg_()
        row.relu_()
        z = y.permute(0, 2, 1).reshape(-1, 24)
        return y.clone(), row + 0, z.add_(1)


@program((2, 3), formats=(*PT2, "scripted.ptl"), kept=[*PT2, "scripted.ptl"])
class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.register_buffer("total", torch.ones(2, 3))
        self.register_buffer("last", torch.zeros(2, 3), persistent=False)

    def forward(self, x):
        change = x - self.last
        self.last.copy_(x)
        self.total[0] += self.linear(x)[1]
        return self.total + change


@program((2, 3), formats=["scripted.ptl"], kept=["scripted.ptl"])
class Attributes(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.hidden = torch.zeros(2, 3)

    def forward(self, x, gain: float = 2.0, mask: torch.Tensor | None = None):
        before = self.hidden
        self.hidden = before + x
        self.calls += 1
        if mask is not None:
            x = x * mask
        parts = [x * index for index in range(1, 4)]
        return {"sum": torch.stack(parts[::-1]) * gain + before, "calls": x + self.calls}

    @torch.jit.export
    def peek(self):
        return self.hidden


@program(("b", 3), formats=(*PT2, "dynamo.onnx"), kept=["exported.pt2", "dynamo.onnx"])
class Branch(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        with torch.no_grad():
            scale = x.abs().max()
        return [torch.cond(sign * x.sum() > 0, self.linear, lambda y: y.sin() * scale, (x,)) for sign in (1, -1)]


@program(("b", 3), formats=PT2, kept=["exported.pt2"])
class WhileLoop(nn.Module):
    def forward(self, x):
        start = (torch.tensor(0), x.abs() + 1)
        return torch.while_loop(lambda _, y: y.sum() < 100, lambda steps, y: (steps + 1, y * 1.5 + x.abs()), start)


@program(("b", 3), formats=("scripted.ptl", "scripted.onnx"), kept=["scripted.ptl", "scripted.onnx"])
class Scripted(nn.Module):
    def forward(self, x):
        assert x.size(0) < 50, "the batch is too large"
        total = torch.zeros(3)
        for index in range(x.size(0)):
            total = total + x[index] if x[index].sum() > 0 else total * 0.5
        y = x.abs() + 1
        while y.sum() < 100:
            y = y * 2
        return total, y


@program(("b", 4, 9, 8), kept=["decomposed.pt2", "traced.onnx", "traced.ptl"])
class Vision(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(4, 4, 3, 2, 1, groups=2), nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 2, 2, padding="same")
        )
        self.up = nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1)
        self.norms = nn.ModuleList([nn.GroupNorm(2, 4), nn.InstanceNorm2d(4, affine=True), nn.PReLU(4)])
        for tensor in (*self.norms.parameters(), *self.stem[1].parameters(), self.stem[1].running_var):
            nn.init.uniform_(tensor, 0.5, 1.5)

    def forward(self, x):
        for norm in self.norms:
            x = norm(x)
        return (
            self.stem(x),
            self.up(x[:, :, :3, :3]),
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            F.adaptive_avg_pool2d(x, 1),
            F.interpolate(x[:, :1], scale_factor=2.0),
            F.interpolate(x, (4, 5), mode="bilinear"),
            F.interpolate(x, (5, 3), mode="bicubic", align_corners=True),
            F.unfold(x[:, :1], 3, stride=3),
            F.grid_sample(x, x[:, :3, :2, :2], align_corners=False, padding_mode="reflection"),
        )


@program(("b", 2, 5, 6, 4))
class Volumes(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv3d(2, 4, (3, 2, 1), (2, 1, 1), (1, 0, 0))
        self.up = nn.ConvTranspose3d(2, 3, 2, 2)

    def forward(self, x):
        return (
            self.conv(x),
            self.up(x),
            F.max_pool3d(x, 2),
            F.avg_pool3d(x, 2, 1),
            F.interpolate(x, (3, 7, 5), mode="trilinear"),
        )


@program((5, "b", 3), kept=["exported.pt2", "traced.onnx", "scripted.ptl"])
class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, 2, bidirectional=True)
        self.gru = nn.GRU(3, 2)
        self.rnn = nn.RNN(3, 2, nonlinearity="relu")
        self.cell = nn.LSTMCell(3, 2)

    def forward(self, x):
        outputs, (h, c) = self.lstm(x)
        return outputs, h, c, self.gru(x)[0], self.rnn(x)[1], self.cell(x[0])[1]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(8)
        self.qkv = nn.Linear(8, 24)
        self.out = nn.Linear(8, 8)
        for tensor in self.norm.parameters():
            nn.init.uniform_(tensor, 0.5, 1.5)

    def forward(self, x, mask):
        q, k, v = self.qkv(self.norm(x)).view(x.size(0), x.size(1), 3, 2, 4).permute(2, 0, 3, 1, 4).unbind(0)
        return x + F.gelu(self.out(F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)))


@program(("b", "n"), kept=[*PT2, "dynamo.onnx", "traced.onnx"])
class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 8)
        self.blocks = nn.ModuleList([Block(), Block()])
        self.head = nn.Linear(8, 10, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, x):
        y = self.embedding((x.abs() * 3).long().clamp(max=9))
        for block in self.blocks:
            y = block(y, (x > -1)[:, None, None, :])
        return self.head(y)


@program(("b", 6), kept=["exported.pt2", "traced.onnx"])
class SpelledOut(nn.Module):
    """Each pattern is followed by one that only looks like it."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(6))
        self.bias = nn.Parameter(torch.randn(6))

    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        gelus = [0.5 * x * (1 + torch.tanh(0.7978845608028654 * (x + cubic * x**3))) for cubic in (0.044715, 0.045)]
        return (
            centred / torch.sqrt(centred.pow(2).mean(-1, keepdim=True) + 1e-3) * self.weight + self.bias,
            centred / torch.sqrt(x.pow(2).mean(-1, keepdim=True) + 1e-3),
            self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-3)),
            x * torch.rsqrt(x.pow(2).mean(0, keepdim=True) + 1e-3),
            *gelus,
            x * torch.sigmoid(x),
            x * torch.sigmoid(1.702 * x),
        )


@program(("b", "n", 8), formats=(*TORCH, "dynamo.onnx"))
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, x):
        y, weights = self.attention(x, x.flip(1), x * 2)
        return y, weights, self.attention(x, x, x, need_weights=False)[0]


@program(("b", "n", 8), formats=(*PT2, "dynamo.onnx", "traced.ptl"))
class Norms(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.RMSNorm(8)
        self.conv = nn.utils.parametrizations.weight_norm(nn.Conv1d(8, 2, 3, dilation=2))

    def forward(self, x):
        return self.conv(x.transpose(1, 2)), self.norm(x)


@program(("b", "n", 8), formats=(*PT2, "dynamo.onnx"), kept=["decomposed.pt2", "dynamo.onnx"])
class Spectra(nn.Module):
    def forward(self, x):
        frames = torch.stft(x.flatten(1), 16, 4, window=torch.hann_window(16), return_complex=True)
        spectrum = torch.fft.rfft(x, 11, norm="ortho")
        return frames.abs(), torch.view_as_real(spectrum), torch.fft.irfft(spectrum * spectrum, 10)


@program(("b", 40), formats=PT2[:1], kept=PT2[:1])
class Masking(nn.Module):
    def forward(self, x):
        window = torch.hamming_window(12, periodic=False)
        frames = torch.stft(x, 16, 4, 12, window, normalized=True, return_complex=True)
        masked = (frames.transpose(1, 2) * frames.real.permute(0, 2, 1).sigmoid()).permute(0, 2, 1)
        turned = torch.polar(frames.abs(), frames.imag) - torch.complex(frames.imag, frames.real)
        pairs = torch.view_as_complex(x.reshape(-1, 20, 2))[:, 1:].unsqueeze(-1).reshape(-1, 19)
        return (
            torch.istft(masked + turned, 16, 4, 12, window, length=38),
            torch.fft.irfft(pairs, norm="forward") * torch.blackman_window(36) + torch.bartlett_window(36),
            pairs.angle(),
        )


@program(("b", 4), ("b", 4), formats=(*PT2, "traced.ptl"), kept=PT2[:1])
class Losses(nn.Module):
    def forward(self, x, y):
        return (
            F.huber_loss(x, y, reduction="none", delta=0.7),
            F.smooth_l1_loss(x, y, reduction="sum", beta=0.6),
            F.kl_div(x.log_softmax(1), y.softmax(1), reduction="batchmean"),
            F.kl_div(x.log_softmax(1), y.log_softmax(1), reduction="none", log_target=True),
            F.binary_cross_entropy(x.sigmoid(), y.sigmoid(), y.abs()),
        )


@program((3,), formats=["scripted.ptl"], kept=["scripted.ptl"])
class Negated(nn.Module):
    """Two attributes view the same bytes, and are not tied."""

    def __init__(self):
        super().__init__()
        self.plain = torch.randn(3)
        self.negated = torch._neg_view(self.plain)

    def forward(self, x):
        return x * self.plain + self.negated


def write(root, name, keeps):
    model, shapes, formats, kept = PROGRAMS[name]
    torch.manual_seed(2)
    calls = [
        tuple(torch.randn([sizes.get(size, size) for size in shape]) for shape in shapes)
        for sizes in ({"b": 2, "n": 7}, {"b": 3, "n": 10})
    ]
    failures = references.write_case(
        root / name, lambda: model().eval(), calls, kept if keeps else formats, rtol=1e-4, atol=1e-5
    )
    for file, why in failures.items():
        print(f"PyTorch cannot write {name}/{file}: {why}", flush=True)
    for source in list((root / name).glob("*.ptl")) if name == "Vision" or not keeps else ():
        for version in (4, 5, 6, 7):
            # PyTorch refuses where an operator has changed since.
            if not torch.jit.mobile._backport_for_mobile(source, source.with_stem(f"{source.stem}_{version}"), version):
                source.with_stem(f"{source.stem}_{version}").unlink(missing_ok=True)


class Bounded(nn.Module):
    def forward(self, x, y):
        y.mul_(2)
        return x + 1


class Unsupported(nn.Module):
    def forward(self, x):
        return x.digamma().lgamma().digamma()


class ComplexSum(nn.Module):
    def forward(self, x):
        return torch.view_as_real(torch.fft.rfft(x).cumsum(-1))


class Divide(nn.Module):
    def forward(self, x, y):
        return torch.div(x, y)


def write_oddities(root):
    """The files of single tests."""
    size = torch.export.Dim("size", min=3, max=6)
    torch.export.save(
        torch.export.export(Bounded(), (torch.ones(4), torch.ones(8)), dynamic_shapes=({0: size}, {0: 2 * size})),
        root / "bounded.pt2",
    )
    for name in ("unsupported.pt2", "unsupported.ptl"):
        references.export(Unsupported(), [(torch.ones(2),)], root / name)
    references.export(ComplexSum(), [(torch.ones(4),)], root / "complex_sum.pt2")
    torch.jit.script(Divide()).save(root / "plain_script.pt")
    with zipfile.ZipFile(io.BytesIO(torch.jit.script(Divide())._save_to_buffer_for_lite_interpreter())) as original:
        for version in (3, 10):
            with zipfile.ZipFile(root / f"divide_{version}.ptl", "w") as copy:
                for name in original.namelist():
                    copy.writestr(name, f"{version}\n" if name.endswith("/version") else original.read(name))
    torch.manual_seed(0)
    model = Transformer().eval()
    model(torch.from_numpy(np.load(root / "Transformer/input0_0.npy"))).square().mean().backward()
    torch.save(
        {name: weight.grad for name, weight in model.named_parameters(remove_duplicate=False)},
        root / "transformer_gradients.pt",
    )


def main(root, checker=None, *names):
    names = names or [name for name in PROGRAMS if checker or PROGRAMS[name][3]]
    for name in names:
        if not (root / name).exists():
            write(root, name, not checker)
    if not checker:
        write_oddities(root)
    return references.report(references.outcomes(checker, [root / name for name in names])) if checker else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))
