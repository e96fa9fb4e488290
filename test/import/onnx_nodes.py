"""Runs ONNX's own node cases: onnx_nodes.py IMPORT_CHECK FOLDER.

Of those whose ports have wick's element types, three quarters must pass, and the rest must be refused. A case whose
settings are inputs may be refused by `compile` alone, since a program needs them as constants.
"""

import collections
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import references
from onnx.backend.test.case.node import collect_testcases

TYPES = {getattr(onnx.TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT32", "INT64", "UINT8", "BOOL")}

# These expect NumPy's random numbers, so they can only be held to lie between 0 and 1.
RANDOM = re.compile("test_bernoulli")
# No runtime gives what these expect, so ONNX Runtime is their reference. The first spell out log(1 + 3e-8), which is 0,
# and the last counts what ceil_mode adds beyond the padding.
DISPUTED = re.compile(
    r"test_logsoftmax_small_log.*expanded(_ver18)?$|test_averagepool_3d_dilations_large_count.*is_1_.*is_True"
)
# These expect the rounding errors of NumPy's f32 transform, 2e-7 where the result is 0. Its f64 one is their reference.
INVERSE_DFT = re.compile("test_dft_inverse")


def inverse_dft(pairs):
    result = np.fft.ifft(pairs.astype(np.float64) @ [1, 1j], axis=1)
    return np.stack([result.real, result.imag], -1).astype(pairs.dtype)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def write_cases(root):
    for case in collect_testcases(None):
        graph = case.model.graph
        if all(port.type.tensor_type.elem_type in TYPES for port in (*graph.input, *graph.output)):
            calls = [[list(map(as_array, arrays)) for arrays in pair] for pair in case.data_sets]
            if DISPUTED.match(case.name):
                session = onnxruntime.InferenceSession(case.model.SerializeToString())
                calls = [(inputs, session.run(None, {graph.input[0].name: inputs[0]})) for inputs, _ in calls]
            if INVERSE_DFT.match(case.name):
                calls = [(inputs, [inverse_dft(inputs[0])]) for inputs, _ in calls]
            is_random = RANDOM.match(case.name)
            if is_random:
                calls = [(inputs, [np.full_like(results[0], 0.5)]) for inputs, results in calls]
            references.write_calls(root / case.name, calls, *((0, 0.5) if is_random else (case.rtol, case.atol)))
            onnx.save(case.model, root / case.name / "model.onnx")


def main(checker, root):
    if not root.exists():
        write_cases(root)
    rows = references.outcomes(checker, sorted(root.iterdir()))
    wrong = [row for row in rows if any(outcome.startswith("wrong") for outcome in row[1:])]
    passed = [row for row in rows if row[1] == "right" and row not in wrong]
    passed = [row for row in passed if not RANDOM.match(row[0].parent.name) and not DISPUTED.match(row[0].parent.name)]
    reasons = collections.Counter(
        re.sub(r".*which needs: *|: \d+ use.*|\(\w+\.[hi]pp:\d+\)|(?<=node) \S+", "", eager)
        for _, eager, _ in rows
        if eager != "right"
    )
    for reason, count in reasons.most_common():
        print(f"{count:4} {reason[:200]}")
    for path, eager, saved in wrong:
        print(f"WRONG {path.parent.name}: eager {eager}; saved {saved}")
    compiled = sum(saved == "right" for _, _, saved in passed)
    print(
        f"of {len(rows)} cases, {len(passed)} are right, {compiled} of them also compiled, and {len(wrong)} are wrong"
    )
    is_good = not wrong and len(passed) >= 0.75 * len(rows) > 0
    print(f"{int(is_good)} passed, {int(not is_good)} failed")
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
