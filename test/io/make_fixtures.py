"""Writes the checkpoints in fixtures/. Needs PyTorch and safetensors.

Most hold the weights of `Model`, whose values weights.cpp repeats. They are exact in f16 and bf16.
"""

import argparse
import collections
import copy
import io
import json
import pickle
import shutil
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import safetensors.torch
import torch
from torch.nn.utils import parametrizations, parametrize, prune
from torch.utils.serialization import config

FOLDER = Path(__file__).parent / "fixtures"
Weights = dict[str, torch.Tensor]
Change = Callable[[str, bytes], bytes]


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc = torch.nn.Linear(3, 2)
        self.fc.weight.data = torch.arange(6.0).reshape(2, 3) / 4 - 0.5
        self.fc.bias.data = torch.tensor([1.5, -2.0])
        self.register_buffer("steps", torch.tensor(-300))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.fc(x)


class Hostile:
    """Unpickling this in Python calls `print`."""

    def __reduce__(self) -> tuple[Callable[[str], None], tuple[str]]:
        return print, ("this must never be printed",)


class Settings(dict):
    """A subclass of dict, as configuration libraries have."""


class OnDevice:
    """Pickles as PyTorch pickles a tensor that is on an XLA device."""

    def __init__(self, data: torch.Tensor) -> None:
        self.data = data

    def __reduce__(self) -> tuple[Callable[..., torch.Tensor], tuple[object, ...]]:
        return torch._utils._rebuild_device_tensor_from_cpu_tensor, (self.data, self.data.dtype, "xla:0", False)


class Packed(torch.nn.Module):
    """TorchScript saves its state as a tuple."""

    def __init__(self) -> None:
        super().__init__()
        self.table = torch.tensor([4.0, 5.0])

    @torch.jit.export
    def __getstate__(self) -> tuple[torch.Tensor, bool]:
        return self.table, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[torch.Tensor, bool]) -> None:
        self.table, self.training = state


class Gated(torch.nn.Module):
    """PyTorch lists `gain` first, and `spare` never gets a gradient."""

    def __init__(self) -> None:
        super().__init__()
        self.fc = torch.nn.Linear(2, 2)
        self.gain = torch.nn.Parameter(torch.tensor([0.5, -1.5]))
        self.spare = torch.nn.Parameter(torch.ones(2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.fc(x) * self.gain


def save(name: str, value: object, *, legacy: bool = False, protocol: int = 2) -> None:
    torch.save(value, FOLDER / name, _use_new_zipfile_serialization=not legacy, pickle_protocol=protocol)


def repack(source: str, target: str, method: int | None, change: Change = lambda _, data: data) -> None:
    """Without a method, each entry keeps its own."""
    old = zipfile.ZipFile(io.BytesIO((FOLDER / source).read_bytes()))
    with zipfile.ZipFile(FOLDER / target, "w") as new:
        new.comment = b"packed again"
        for entry in old.infolist():
            data = change(entry.filename, old.read(entry))
            new.writestr(zipfile.ZipInfo(entry.filename), data, entry.compress_type if method is None else method)


def save_script(name: str, module: torch.nn.Module) -> None:
    torch.jit.save(torch.jit.script(module), FOLDER / name)
    # Its debugging entries hold the paths of Python's source files.
    repack(name, name, None, lambda entry, data: b"" if entry.endswith(".debug_pkl") else data)


def to_big_endian(name: str, data: bytes) -> bytes:
    if name.endswith("/byteorder"):
        return b"big"
    if "/data/" not in name:
        return data
    is_steps = name.endswith("/0")  # A module's own buffers come before its children's weights.
    return np.frombuffer(data, "i8" if is_steps else "i4").byteswap().tobytes()


def converted(weights: Weights, dtype: torch.dtype) -> Weights:
    return {name: x.to(dtype) if x.is_floating_point() else x for name, x in weights.items()}


def as_views(weights: Weights) -> Weights:
    """A transposed weight and a stepped bias, both at offsets in one storage."""
    storage = torch.full((16,), 99.0)
    weight = storage[9:15].view(3, 2).t().copy_(weights["fc.weight"])
    bias = storage[1:7:3].copy_(weights["fc.bias"])
    return {"fc.weight": weight, "fc.bias": bias, "steps": torch.tensor([7, -300])[1]}


def write_torch(weights: Weights) -> None:
    save("plain.pt", weights)
    save("legacy.pt", weights, legacy=True)
    save("protocol5.pt", weights, protocol=5)
    save("legacy_protocol4.pt", weights, legacy=True, protocol=4)
    save("views.pt", as_views(weights))
    save("legacy_views.pt", as_views(weights), legacy=True)
    for name, dtype in {"f16": torch.float16, "bf16": torch.bfloat16, "f64": torch.float64}.items():
        save(f"{name}.pt", converted(weights, dtype))
    annotated = Model().state_dict(keep_vars=True)
    annotated["fc.bias"].note = annotated["steps"].note = "an attribute"
    save("parameters.pt", annotated)
    with config.patch("save.compute_crc32", False):
        save("no_checksums.pt", weights)
    save_script("script.pt", Model())
    repack("plain.pt", "big_endian.pt", zipfile.ZIP_STORED, to_big_endian)
    repack("views.pt", "deflated.pt", zipfile.ZIP_DEFLATED)
    with mock.patch("zipfile.ZIP64_LIMIT", 0):
        repack("plain.pt", "zip64.pt", zipfile.ZIP_STORED)


def write_numpy(weights: Weights) -> None:
    arrays = {name: x.numpy() for name, x in weights.items()}
    np.savez(FOLDER / "plain.npz", **arrays)
    np.savez_compressed(FOLDER / "deflated.npz", **arrays)
    foreign = {name: x.astype(x.dtype.newbyteorder(">"), order="F") for name, x in arrays.items()}
    np.savez(FOLDER / "foreign.npz", **foreign)
    np.savez(FOLDER / "odd.npz", text=np.array(["a"]), records=np.zeros(1, [("a]", "f4")]), steps=arrays["steps"])


def write_shards(weights: Weights, suffix: str, write: Callable[[Weights, Path], None]) -> None:
    shard_of = {name: f"shard-{1 + i % 2}.{suffix}" for i, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        write({name: x for name, x in weights.items() if shard_of[name] == shard}, FOLDER / shard)
    index = {"metadata": {"total_size": sum(x.nbytes for x in weights.values())}, "weight_map": shard_of}
    (FOLDER / f"{suffix}.index.json").write_text(json.dumps(index, indent=2) + "\n")


def write_awkward(weights: Weights) -> None:
    """Files that need an option, or that hold something other than one set of weights."""
    loop: list[object] = []
    loop.append(loop)
    training = {
        "model": {f"module.{name}": x for name, x in weights.items()},
        "average": {name: x + 1 for name, x in weights.items()},
        "optimizer": {"state": {0: {"momentum": torch.ones(2)}}, "groups": [torch.ones(1)]},
        "arguments": argparse.Namespace(hidden=torch.ones(3, dtype=torch.int16), rate=np.float64(0.1)),
        "other": [Hostile(), loop, {1, 2}, b"bytes", 2**80, -5, "x" * 1100, collections.Counter("a")],
    }
    save("training.pt", training)
    save("legacy_training.pt", training, legacy=True, protocol=4)
    save("whole.pt", Model())
    save("nested_whole.pt", {"model": Model(), "loss": torch.ones(())})
    save("lone.pt", torch.ones(2))
    (FOLDER / "python.pkl").write_bytes(pickle.dumps({"a": 1}))

    tied = Model()
    tied.head = tied.fc
    save("tied.pt", tied.state_dict())
    safetensors.torch.save_model(tied, str(FOLDER / "tied.safetensors"))
    cube = torch.arange(24, dtype=torch.int32).reshape(2, 3, 4)
    kinds = {
        "permuted": cube.permute(2, 0, 1)[1:3],
        "expanded": torch.tensor([[1], [2]], dtype=torch.uint8).expand(2, 3),
        "flags": torch.tensor([True, False, False, True])[::3],
        "empty": torch.ones(0, 3),
        "vast": torch.ones(1).expand(2**20, 2**20),
        "deep": torch.ones([1] * 9),
        "short": torch.ones(1, dtype=torch.int16),
        "tiny": torch.ones(1).to(torch.float8_e4m3fn),
        "negated": torch.ones(1)._neg_view(),
        "sparse": torch.eye(2).to_sparse(),
        "meta": torch.ones(1, device="meta"),
    }
    save("kinds.pt", kinds)
    ramp = (torch.arange(200_000) % 251).to(torch.uint8)
    save("long_deflated.pt", {"end": ramp[-2:], "middle": ramp[150_000:150_002], "whole": ramp})
    repack("long_deflated.pt", "long_deflated.pt", zipfile.ZIP_DEFLATED)


def write_flagged() -> None:
    """Views of [1, -3] that are negated lazily, and a tensor with a flag of its device."""
    views = {"plain": torch.tensor([1.0, -3.0])}
    views["f32"] = views["plain"]._neg_view()
    for name, dtype in {
        "f64": torch.float64,
        "f16": torch.float16,
        "bf16": torch.bfloat16,
        "i32": torch.int32,
        "i64": torch.int64,
    }.items():
        views[name] = views["plain"].to(dtype)._neg_view()
    views["strided"] = torch.tensor([1.0, 9.0, -3.0])[::2]._neg_view()
    save("negated.pt", views)
    save("legacy_negated.pt", views, legacy=True)
    module = torch.nn.Module()
    for name, x in views.items():
        module.register_buffer(name, x)
    module.child = Packed()
    save_script("script_negated.pt", module)
    with mock.patch("torch._utils.get_tensor_metadata", lambda _: {"layout_of_device": True}):
        save("device_flag.pt", Model().state_dict())


def write_wrapped(weights: Weights) -> None:
    """The weights of `Model`, inside other objects and files."""
    save("subclass.pt", Settings(weights))
    save("defaultdict.pt", collections.defaultdict(list, weights), protocol=4)
    save("xla.pt", {name: OnDevice(x) for name, x in weights.items()})
    with tarfile.open(FOLDER / "tar.pt", "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.addfile(tarfile.TarInfo("sys_info"))
    (FOLDER / "tar.pt").write_bytes((FOLDER / "tar.pt").read_bytes()[:1536])  # The rest is padding.


def write_reparametrized() -> None:
    """For each way, a layer's state_dict and the weight that PyTorch computes from it."""
    nn = torch.nn
    ways: dict[str, Callable[[nn.Module], object]] = {}
    for dim in (0, 1, 2, None):
        ways[f"old_norm_{dim}"] = lambda layer, dim=dim: nn.utils.weight_norm(layer, dim=dim)
        ways[f"new_norm_{dim}"] = lambda layer, dim=dim: parametrizations.weight_norm(layer, dim=dim)
    for dim in (0, 1):
        ways[f"old_spectral_{dim}"] = lambda layer, dim=dim: nn.utils.spectral_norm(layer, dim=dim)
        ways[f"new_spectral_{dim}"] = lambda layer, dim=dim: parametrizations.spectral_norm(layer, dim=dim)
    ways["pruned"] = lambda layer: prune.l1_unstructured(layer, "weight", 0.5)
    ways["pruned_norm"] = lambda layer: prune.l1_unstructured(nn.utils.weight_norm(layer), "weight_v", 0.25)
    file: dict[str, Weights] = {"expected": {}}
    for name, apply in ways.items():
        layer = nn.Conv1d(3, 3, 2, bias=False)
        apply(layer)
        for parameter in layer.parameters():
            parameter.data *= 0.5 + torch.rand_like(parameter)
        for is_training in [True] * 20 + [False] * 2:
            layer.train(is_training)(torch.ones(3, 2))
        file[name] = layer.state_dict()
        file["expected"][name] = layer.weight.detach()
    save("reparametrized.pt", file, legacy=True)

    custom = nn.Linear(2, 2)
    parametrize.register_parametrization(custom, "weight", nn.Tanh())
    undecided = nn.utils.spectral_norm(nn.Linear(2, 2)).state_dict()
    undecided |= {"weight_orig": torch.eye(2), "weight_u": torch.eye(2)[0], "weight_v": torch.eye(2)[1]}
    quantised = torch.ao.nn.quantized.Linear(2, 2).state_dict()
    save("uncomputable.pt", {"custom": custom.state_dict(), "undecided": undecided, "quantised": quantised})


def write_optimizers() -> None:
    """Each after two steps and a change of its rate, and the weights after two more."""
    optim = torch.optim
    ways: dict[str, Callable[[Gated], optim.Optimizer]] = {
        "adam": lambda net: optim.Adam(net.parameters(), lr=0.1),
        "adamw": lambda net: optim.AdamW(net.parameters(), lr=0.1, betas=(0.8, 0.5), amsgrad=True),
        "sgd": lambda net: optim.SGD(net.parameters(), lr=0.1, momentum=0.9, dampening=0.5),
        "rmsprop": lambda net: optim.RMSprop(net.parameters(), lr=0.1, alpha=0.9, momentum=0.5, centered=True),
        "groups": lambda net: optim.Adam([{"params": net.fc.parameters()}, {"params": [net.gain, net.spare]}]),
    }
    file: dict[str, object] = {}
    for name, make in ways.items():
        net = Gated()
        optimizer = make(net)
        for step in range(4):
            if step == 2:
                optimizer.param_groups[0]["lr"] = 0.03
                file[name] = copy.deepcopy({"net": net.state_dict(), "optimizer": optimizer.state_dict()})
            optimizer.zero_grad()
            net(torch.tensor([[1.0, -2.0]])).square().sum().backward()
            optimizer.step()
        file[f"{name}_after"] = net.state_dict()
    # Before PyTorch 1.12, the count of steps was an int.
    file["old_adam"], file["old_adam_after"] = copy.deepcopy(file["adam"]), file["adam_after"]
    for state in file["old_adam"]["optimizer"]["state"].values():
        state["step"] = int(state["step"])
    save("optimizers.pt", file, legacy=True)


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    weights = Model().state_dict()
    safetensors.torch.save_file(weights, FOLDER / "plain.safetensors")
    write_torch(weights)
    write_numpy(weights)
    write_shards(weights, "safetensors", safetensors.torch.save_file)
    write_shards(weights, "bin", torch.save)
    write_awkward(weights)
    torch.manual_seed(0)
    write_flagged()
    write_wrapped(weights)
    write_reparametrized()
    write_optimizers()


if __name__ == "__main__":
    main()
