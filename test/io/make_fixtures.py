"""Writes the checkpoints in fixtures/. Needs PyTorch and safetensors.

Most hold the weights of `Model`, whose values weights.cpp repeats. They are exact in f16 and bf16.
"""

import argparse
import collections
import io
import json
import pickle
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import safetensors.torch
import torch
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
    torch.jit.save(torch.jit.script(Model()), FOLDER / "script.pt")
    # Its debugging entries hold the paths of Python's source files.
    repack("script.pt", "script.pt", None, lambda name, data: b"" if name.endswith(".debug_pkl") else data)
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


if __name__ == "__main__":
    main()
