"""Writes what each contestant needs to run a workload, unless it is there already.

usage: export.py FOLDER FORMATS WORKLOAD...

FORMATS is some of onnx,pt,pte. FOLDER/WORKLOAD gets the weights, the inputs, PyTorch's results and a model.FORMAT for
each, or else a model.FORMAT.missing that says why not.
"""

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy
import torch
from models import WORKLOADS, Workload, checkpoint_of
from safetensors.torch import save_file
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

CHECKED_CALLS = 40  # Of a model with state: enough to fill the longest delay in wavenet.


def write_data(workload: Workload, folder: Path) -> None:
    weights = checkpoint_of(workload.model)
    save_file(weights, folder / "weights.safetensors")
    arrays = {f"input{index}": tensor for index, tensor in enumerate(workload.inputs)} | workload.for_wick
    arrays |= {f"state{index}": tensor for index, tensor in enumerate(workload.state)}
    if sum(tensor.numel() for tensor in weights.values()) < 100_000:  # Eigen runs only these, and reads no checkpoints.
        arrays |= weights
    results, state = [], workload.state
    for _ in range(CHECKED_CALLS if state else 1):
        result, *rest = workload.model(*workload.inputs, *state)
        results.append(result.flatten())
        state = tuple(rest)
    for name, tensor in (arrays | {"expected": torch.stack(results)}).items():
        numpy.save(folder / f"{name}.npy", tensor.numpy())

    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        workload.model(*workload.inputs, *workload.state)
    facts = {
        "operations": counter.get_total_flops(),
        # What a step of the decoder must read: every matrix but the table of positions, and the cache.
        "matrix_elements": sum(w.numel() for name, w in weights.items() if w.dim() == 2 and name != "wpe.weight"),
        "input_bytes": sum(tensor.nbytes for tensor in workload.inputs),
    }
    (folder / "facts.json").write_text(json.dumps(facts))


def write_onnx(workload: Workload, file: Path) -> None:
    states = range(len(workload.state))
    torch.onnx.export(
        workload.model,
        workload.inputs + workload.state,
        file,
        input_names=[f"input{index}" for index in range(len(workload.inputs))] + [f"state{index}" for index in states],
        output_names=["result"] + [f"next{index}" for index in states],
        opset_version=17,
        dynamo=False,
    )


def write_torchscript(workload: Workload, file: Path) -> None:
    torch.jit.save(torch.jit.trace(workload.model, workload.inputs + workload.state, check_trace=False), file)


def write_executorch(workload: Workload, file: Path) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
    from executorch.exir.passes import MemoryPlanningPass

    program = torch.export.export(workload.model, workload.inputs + workload.state)
    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    inputs_in_place = ExecutorchBackendConfig(memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False))
    with file.open("wb") as stream:
        lowered.to_executorch(inputs_in_place).write_to_file(stream)


WRITERS: dict[str, Callable[[Workload, Path], None]] = {
    "onnx": write_onnx,
    "pt": write_torchscript,
    "pte": write_executorch,
}


def export(name: str, folder: Path, formats: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    workload = WORKLOADS[name]()
    workload.model.eval()
    if not (folder / "facts.json").exists():
        write_data(workload, folder)
    for suffix in formats:
        file, partial = folder / f"model.{suffix}", folder / f"partial.{suffix}"
        if file.exists():
            continue
        print(f"Exporting {file}", flush=True)
        try:
            WRITERS[suffix](workload, partial)
            partial.rename(file)
        except Exception as error:  # The exporters raise every kind.
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            (folder / f"model.{suffix}.missing").write_text(reason)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    for workload_name in sys.argv[3:]:
        export(workload_name, Path(sys.argv[1]) / workload_name, sys.argv[2].split(","))
