"""The weights of the modules in models.hpp, and calls of their methods with PyTorch's answers."""

from pathlib import Path
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from plain import philox
from text import Calls, values
from torch import Tensor, nn, tensor


def states(calls: Calls, peak: Tensor, echo: nn.Conv1d) -> None:
    total = torch.ones(3)
    for x in values(2, 3):
        total, peak = total + x, peak.maximum(x)
        calls.call("accumulate", [x], total * 2)
        calls.slot("get", "peak", peak)
    rows = values(4, 3)
    calls.call("append", [rows[3:]], rows[3:])
    calls.call("clear", [], [])
    for count in [1, 2, 3]:
        calls.call("append", [rows[count - 1 : count]], rows[:count])
    samples = values(1, 1, 20)
    heard = echo(F.pad(samples, (4, 0))).tanh()
    for x, y in zip(samples.split([3, 16, 1], 2), heard.split([3, 16, 1], 2), strict=True):
        calls.call("stream", [x], y)
    for count in range(2):
        calls.call("draw", [], philox(SimpleNamespace(dtype=torch.float32, items=[3]), tensor(42), tensor(count)))
    calls.fail("append", [rows[3:]])


def modules(source: Path) -> Calls:
    desk = nn.Module()
    for name in ["scale", "offset", "peak"]:
        desk.register_buffer(name, values(3))
    desk.layers = nn.ModuleList([nn.Linear(3, 4), nn.Linear(4, 3)])
    desk.heads = nn.ModuleDict({"left": nn.Linear(3, 2)})
    desk.echo = nn.Conv1d(1, 2, 3, dilation=2)
    torch.save(desk.state_dict(), source)

    calls = Calls()
    for rows, gain in [(8, 1.5), (0, 1.5), (2, -0.25)]:
        x = values(rows, 3)
        if gain != 1.5:
            calls.slot("set", "gain", tensor(gain).double())
        y = desk.layers[1](desk.layers[0](x * desk.scale + desk.offset).tanh())
        calls.call("forward", [x], (y * tensor([0.5, -2, 3]) - 1) * gain)
    calls.fail("forward", [values(9, 3)])
    x, y = tensor([1.0, -2.0, 5.0]), values(3)
    calls.call("percent.set", [tensor(50.0).double()], [])
    calls.call("percent.get", [], tensor(50.0).double())
    calls.call("mix__0", [x], x * 0.5)
    calls.call("mix__1", [x, y], (x + y) * 0.5)
    batch, bonus = values(2, 3), values(2)
    logits = desk.heads["left"](batch) + bonus
    calls.call("score", [batch, bonus], [logits, logits.argmax(-1)])
    calls.call("gather_up", [x, y], [x + y, x - y, y])
    shift = tensor(0.5).double()
    calls.call("amplify", [x, shift], (x + shift) * 2.5 * 3)
    calls.call("amplify", [x, shift, tensor(-1.0).double(), tensor(4)], (x + shift) * -1 * 4)
    calls.call("branch", [x], x * 2)
    calls.call("branch", [-x], -x - 1)
    calls.call("halve", [x], x / 8)
    calls.call("halve", [x / 8], x / 8)
    xs, carried = values(4, 3), [torch.zeros(3)]
    for row in xs:
        carried.append(carried[-1] / 2 + row)
    calls.call("running", [xs], [carried[-1], torch.stack(carried[:-1])])
    calls.call("logged", [x.abs()], x.abs() + 1)
    calls.fail("logged", [x])
    for rows, more in [(3, 2), (1, 4)]:
        x, y = values(rows, 3), values(more, 3)
        joined = F.pad(torch.cat([x, y]).reshape(3, -1), (more, 1))
        calls.call("resize", [x, y], joined[:, rows:] + torch.arange(2 * more + 1))
    for _ in range(2):
        states(calls, desk.peak, desk.echo)
        calls.lines.append("reset")
    return calls


def objects(_: Path) -> Calls:
    calls = Calls()
    saved = tensor([1, 1, 0, 9, 0, -3, 0.25, 8, 1, -6, 0.125, 1, 10, 11, 12])
    for _round in range(2):
        total, counted = tensor([1.0, 2.0, 3.0]), torch.zeros(3)
        for entries, x in enumerate(values(2, 3), 6):
            total, counted = total + (x + x * x) * 0.5, (counted + x) * 2
            calls.call("book", [x], [torch.cat([saved, total]).double(), tensor(entries)])
            calls.call("count", [x], counted)
        calls.lines.append("reset")
    calls.call("divide", [tensor([2.0, -1.0, 7.0])], tensor([2.0, -1.0, 7.0]) / 4 + 1)
    calls.fail("divide", [torch.zeros(3)])
    for count in [3, 8]:
        x, y = values(2, count)
        calls.call("blend", [x, y], [(x * 0.5 + 7 + y + x)[:-1], tensor(1 - count), (x * -2 + y)[:1], tensor(1)])
    return calls


def networks(source: Path) -> Calls:
    net = nn.Module()
    net.stem, net.expand = nn.Conv2d(3, 16, 3, padding=1), nn.Conv2d(16, 32, 1)
    net.depthwise = nn.Conv2d(32, 32, 3, padding=1, groups=32)
    net.table, net.encoder = nn.Embedding(11, 8), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    net.lstm, net.gru = nn.LSTM(8, 5), nn.GRU(5, 4)
    net.bfloat16().float().eval()  # So the file with bf16 weights has the same answers.
    torch.save(net.state_dict(), source)

    calls = Calls()
    for batch, length in [(2, 5), (1, 2)]:
        image, ids, frames = values(batch, 3, 8, 8), torch.randint(11, (1, length)), values(length, 1, 8)
        seen = F.silu(net.depthwise(net.expand(F.hardswish(net.stem(image))).relu()))
        calls.call("see", [image], F.max_pool2d(seen, 2).mean((2, 3)))
        calls.call("read", [ids], net.encoder(net.table(ids)))
        calls.call("hear", [frames], net.gru(net.lstm(frames)[0])[0])
    image = values(1, 3, 4, 4)
    calls.call("slope", [image], torch.func.grad(lambda x: F.avg_pool2d(net.stem(x), 2).sin().sum())(image))
    return calls
