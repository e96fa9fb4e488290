"""ONNX Runtime or OpenVINO as a contestant. What is not quantised is computed in f32.

usage: onnx_worker.py onnxruntime|openvino FOLDER THREADS

When it is ready it gives the seconds that loading took. Neither peer copies its inputs.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
import openvino
from numpy.typing import NDArray
from serving import Call, serve


def with_onnxruntime(path: Path, inputs: list[NDArray[Any]], threads: int) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    feeds = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feeds)[0]


def with_openvino(path: Path, inputs: list[NDArray[Any]], threads: int) -> Call:
    core = openvino.Core()
    model = core.read_model(path.resolve())
    model.reshape({index: list(array.shape) for index, array in enumerate(inputs)})
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def main(peer: str, folder: Path, threads: int) -> None:
    inputs = [numpy.load(folder / f"input{index}.npy") for index in range(len(list(folder.glob("input*.npy"))))]
    start = time.perf_counter()
    call = {"onnxruntime": with_onnxruntime, "openvino": with_openvino}[peer](folder / "model.onnx", inputs, threads)
    serve(time.perf_counter() - start, call)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
