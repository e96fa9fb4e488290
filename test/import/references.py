"""Writes the cases that comparison.hpp reads, and runs import_check on them."""

import contextlib
import io
import logging
import subprocess
import warnings
from pathlib import Path

import numpy as np
import torch
from torch.utils import _pytree as pytree

warnings.simplefilter("ignore")
logging.disable(logging.ERROR)
torch._C._jit_onnx_log = lambda *_: None  # It would print the whole graph of an export that fails.

# PyPI's torchvision has no compiled operators for conda-forge's PyTorch, and only needs these two to be declared.
for operator in ("nms", "qnms"):
    torch.library.define(f"torchvision::{operator}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

FORMATS = ("exported.pt2", "decomposed.pt2", "dynamo.onnx", "traced.onnx", "scripted.ptl", "traced.ptl")


def leaves(value):
    return [
        np.asarray(leaf.detach() if torch.is_tensor(leaf) else leaf)
        for leaf in pytree.tree_leaves(value)
        if leaf is not None
    ]


def write_calls(folder, calls, rtol=1e-3, atol=1e-4, bound=64):
    """`calls` are pairs of inputs and results."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings").write_text(f"{rtol} {atol} {bound}\n")
    for number, pair in enumerate(calls):
        for stem, arrays in zip(("input", "expected"), pair, strict=True):
            for index, array in enumerate(leaves(arrays)):
                np.save(folder / f"{stem}{number}_{index}.npy", array)


def export(model, examples, path):
    """A dimension is dynamic if it differs between the examples."""
    first = examples[0]
    dims = [
        [dim for dim in range(x.dim()) if x.shape[dim] != y.shape[dim]]
        for x, y in zip(first, examples[-1], strict=True)
    ]
    shapes = torch.export.ShapesCollection()
    for x, each in zip(first, dims, strict=True):
        shapes[x] = dict.fromkeys(each, torch.export.Dim.AUTO)
    if path.suffix == ".pt2":
        program = torch.export.export(model, first, dynamic_shapes=shapes)
        program = program.run_decompositions() if path.stem == "decomposed" else program
        program.example_inputs = None
        for graph in program.graph_module.modules():
            for node in graph.graph.nodes if hasattr(graph, "graph") else ():
                node.meta.pop("stack_trace", None)
        torch.export.save(program, path)
    elif path.name == "dynamo.onnx":
        program = torch.onnx.export(model, first, dynamic_shapes=shapes.dynamic_shapes(model, first), verbose=False)
        for node in program.model.graph.all_nodes():
            node.metadata_props.pop("pkg.torch.onnx.stack_trace", None)
        program.save(path, external_data=True)
    elif path.suffix == ".onnx":
        names = [f"x{index}" for index in range(len(first))]
        axes = {
            name: {dim: f"n{x.shape[dim]}" for dim in each} for name, x, each in zip(names, first, dims, strict=True)
        }
        model = torch.jit.script(model) if path.stem == "scripted" else model
        torch.onnx.export(model, first, path, dynamo=False, input_names=names, dynamic_axes=axes, opset_version=17)
    else:
        script = (
            torch.jit.script(model) if path.stem == "scripted" else torch.jit.trace(model, first, check_trace=False)
        )
        script._save_for_lite_interpreter(str(path))


def write_case(folder, make, examples, formats, **settings):
    """Exports a fresh `make()` in each format, and returns those that PyTorch could not write, with its reasons."""

    def fresh():
        torch.manual_seed(0)
        return make()

    model = fresh()
    with torch.no_grad():
        write_calls(
            folder,
            [
                (inputs, pytree.tree_map_only(torch.Tensor, torch.clone, model(*map(torch.clone, inputs))))
                for inputs in examples
            ],
            **settings,
        )
    failures = {}
    for name in formats:
        try:
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                export(fresh(), [tuple(map(torch.clone, inputs)) for inputs in examples], folder / name)
        except Exception as error:
            (folder / name).unlink(missing_ok=True)
            failures[name] = str(error).strip().splitlines()[0][:150]
    return failures


def outcomes(checker, folders):
    """For each model, its path and how it did eagerly and from a saved program."""
    run = subprocess.run([checker, *folders], capture_output=True, text=True, errors="replace", check=False)
    rows = [line.split("\t") for line in run.stdout.splitlines()]
    if run.returncode != 0:
        raise SystemExit(f"import_check ended with status {run.returncode} at {rows[-1:]}: {run.stderr}")
    return [(Path(path), eager, saved) for path, eager, saved in rows]


def report(rows):
    """Prints each model that is not right both ways, and returns the exit status."""
    failed = [row for row in rows if row[1:] != ("right", "right")]
    for path, eager, saved in failed:
        print(f"FAILED {path.parent.name}/{path.name}: eager {eager[:400]}")
        print(f"  saved {'likewise' if saved == eager else saved[:400]}")
    print(f"{len(rows) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed or not rows else 0
