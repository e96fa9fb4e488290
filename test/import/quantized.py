"""Imports files that ONNX Runtime's tools have quantised: quantized.py FOLDER [IMPORT_CHECK].

Without IMPORT_CHECK it writes only the cases that data/ keeps. ONNX Runtime is the reference.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime
import references
import torch
from onnxruntime import quantization
from onnxruntime.quantization import QuantType
from torch import nn

KEPT = ("QuantizedOperators", "Quantized_static_QInt8_QInt8_channels", "Quantized_dynamic_QInt8_channels")


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(3, 8, 3, stride=2, padding=1)
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.pointwise = nn.Conv2d(8, 8, 1, bias=False)
        self.mix = nn.Linear(4, 5)
        self.head = nn.Linear(40, 6)

    def forward(self, x):
        x = self.first(x).relu()
        x = nn.functional.max_pool2d(x + self.pointwise(self.depthwise(x)), 2)
        return self.head(self.mix(x.flatten(2)).tanh().flatten(1))


class Samples(quantization.CalibrationDataReader):
    def __init__(self, images):
        self.feeds = ({"x0": x} for x in images)

    def get_next(self):
        return next(self.feeds, None)


def write_expected(folder, inputs):
    """Each node runs as the standard defines it, and no product saturates on a CPU without VNNI."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    references.write_calls(folder, [([x], session.run(None, {"x0": x})) for x in inputs], atol=1e-5, bound=4)


def write_operators(folder):
    """What matches no pattern: grids for an axis, pairs whose grids differ, and int8 that is moved or multiplied."""
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        operators (float[2, 3] x0) => (float[2, 3] a, float[3, 2] b, float[2, 3] c, int32[2, 2] d, int32[1, 1, 1, 2] e,
                                       float[2, 2] f, float[2, 3] g, float[2, 3] h, float[2, 3] i)
        <float[3] scales = {0.01, 0.02, 0.04}, int8[3] zeros = {-100, 0, 90}, float scale = {0.013}, int8 zero = {-7},
         float other = {0.02}, int8[3, 2] table = {-128, 127, -5, 0, 64, -1}, int8[2] columns = {3, -2},
         int64[4] image = {1, 1, 2, 3}, int8[1, 1, 2, 2] filter = {-128, 127, 3, -4}, int64[2] rows = {2, 0}> {
            by_axis = QuantizeLinear <axis = -1> (x0, scales, zeros)
            a = DequantizeLinear <axis = -1> (by_axis, scales, zeros)
            signed = QuantizeLinear (x0, scale, zero)
            moved = Transpose (signed)
            b = DequantizeLinear (moved, scale, zero)
            c = DequantizeLinear (signed, other, zero)
            d = MatMulInteger (signed, table, zero, columns)
            levels, step, middle = DynamicQuantizeLinear (x0)
            pixels = Reshape (levels, image)
            e = ConvInteger (pixels, filter, middle, zero)
            picked = Gather (table, rows)
            f = DequantizeLinear (picked, scale, zero)
            g = DequantizeLinear (levels, step, middle)
            h = Cast <to = 1> (signed)
            unsigned = QuantizeLinear (x0, scale)
            i = DequantizeLinear (unsigned, scale)
        }""")
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    write_expected(folder, [(torch.randn(2, 3) * size).numpy() for size in (1, 4, 0)])


def write_cases(root, scratch, names=None):
    torch.manual_seed(0)
    images = [torch.randn(batch, 3, 8, 8) for batch in (1, 2)]
    references.export(Network().eval(), [(x,) for x in images], scratch / "traced.onnx")
    images = [x.numpy() for x in images]

    def write(name, quantize, **options):
        folder = root / f"Quantized_{name}_{'channels' if options['per_channel'] else 'tensors'}"
        if names is None or folder.name in names:
            folder.mkdir(parents=True, exist_ok=True)
            quantize(scratch / "traced.onnx", folder / "model.onnx", **options)
            write_expected(folder, images)

    write_operators(root / "QuantizedOperators")
    for weights, per_channel in itertools.product((QuantType.QInt8, QuantType.QUInt8), (True, False)):
        options = {"weight_type": weights, "per_channel": per_channel}
        write(f"dynamic_{weights}", quantization.quantize_dynamic, **options)
        for activations in (QuantType.QUInt8, QuantType.QInt8)[: 2 if weights == QuantType.QInt8 else 1]:
            static = {"activation_type": activations, "calibration_data_reader": Samples(images)}
            write(f"static_{activations}_{weights}", quantization.quantize_static, **options, **static)


def main(root, checker=None):
    with tempfile.TemporaryDirectory() as scratch:
        write_cases(root, Path(scratch), None if checker else KEPT)
    return references.report(references.outcomes(checker, sorted(root.iterdir()))) if checker else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))
