"""The rows of compare.py in integer arithmetic. Each side's error against f32 stands beside its time."""

import contextlib
import dataclasses
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy
from numpy.typing import NDArray
from report import Entry, Row, Target
from workers import UnavailableError, Worker, interleave

HERE = Path(__file__).parent
ORT, OPENVINO, LLAMA = "ONNX Runtime", "OpenVINO", "llama.cpp"
TWO_THREADS = 1.1

Floats = NDArray[numpy.float32]


def divergence(expected: Floats, logits: Floats) -> float:
    """The mean over rows of KL(softmax(expected) || softmax(logits))."""

    def log_softmax(x: Floats) -> NDArray[numpy.float64]:
        shifted = x.astype(numpy.float64) - x.max(1, keepdims=True)
        return numpy.asarray(shifted - numpy.log(numpy.exp(shifted).sum(1, keepdims=True)))

    exact = log_softmax(expected)
    return float((numpy.exp(exact) * (exact - log_softmax(logits))).sum(1).mean())


@dataclasses.dataclass
class IntegerBench:
    programs: Path
    cache: Path
    python: Path  # It has the peers.
    seconds: float
    divergences: dict[tuple[int, str], float] = dataclasses.field(default_factory=dict)

    def exported(self, name: str) -> Path:
        if not (folder := self.cache / name).exists():
            print(f"\nExporting {name} to {folder}", flush=True)
            command: list[str | Path] = [self.python, "-B", HERE / "quantized_models.py", self.cache, name]
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
                raise UnavailableError(done.stderr.splitlines()[-1])
        return folder

    def race(self, row: Row, commands: dict[str, Sequence[object]], threads: int, expected: Floats | None) -> None:
        with contextlib.ExitStack() as stack:
            workers = {}
            for name, command in commands.items():
                workers[name] = stack.enter_context(contextlib.closing(Worker([*command, threads], threads)))
                workers[name].wait_until_ready()
                row.entries[name] = Entry()
                if expected is not None:
                    error = numpy.linalg.norm(workers[name].results(1) - expected.ravel()) / numpy.linalg.norm(expected)
                    row.entries[name].error = float(error)
            row.record(interleave({name: worker.time_call for name, worker in workers.items()}, self.seconds))

    def layers(self, row: Row, name: str, threads: int = 1) -> None:
        folder = self.exported(name)
        commands: dict[str, Sequence[object]] = {"wick": [self.programs / "zoo", "quantize", folder]}
        for title, peer in (ORT, "onnxruntime"), (OPENVINO, "openvino"):
            commands[title] = [self.python, "-B", HERE / "onnx_worker.py", peer, folder / peer]
        self.race(row, commands, threads, numpy.load(folder / "expected.npy"))
        has_vnni = "vnni" in Path("/proc/cpuinfo").read_text()
        row.compare(ORT, TWO_THREADS if threads > 1 else 1.3 if has_vnni else 1.15)
        row.compare(OPENVINO, 1)
        ours, *theirs = (entry.error or 0 for entry in row.entries.values())
        row.targets.append(Target("wick's error as a share of the peers' least", ours / min(theirs), 1, at_most=True))

    def language_model(self, row: Row, bits: int, mode: str, goal: float, threads: int = 1) -> None:
        folder = self.exported("smollm") / str(bits)
        programs: dict[str, Sequence[object]] = {
            "wick": [self.programs / "smollm", folder],
            LLAMA: [self.python, "-B", HERE / "llama_worker.py", folder],
        }
        if (bits, "wick") not in self.divergences:
            subprocess.run([self.programs / "smollm", folder, str(bits), "1"], check=True)
            expected = numpy.load(folder.parent / "expected.npy")
            for name, program in programs.items():
                with contextlib.closing(Worker([*program, "text", 1])) as worker:
                    worker.wait_until_ready()
                    logits = worker.results(len(expected)).reshape(expected.shape)
                self.divergences[bits, name] = divergence(expected, logits)
        self.race(row, {name: [*program, mode] for name, program in programs.items()}, threads, None)
        sizes = {name: (folder / file).stat().st_size for name, file in (("wick", "model.wick"), (LLAMA, "model.gguf"))}
        for name, entry in row.entries.items():
            entry.version = f"divergence {self.divergences[bits, name]:.4f}; a file of {sizes[name] / 2**20:.1f} MiB"
        row.compare(LLAMA, TWO_THREADS if threads > 1 else goal)
        share = self.divergences[bits, "wick"] / self.divergences[bits, LLAMA]
        row.targets.append(Target("wick's share of the divergence", share, 0.5 if bits == 4 else 1, at_most=True))
        row.targets.append(Target("wick's share of the file's size", sizes["wick"] / sizes[LLAMA], 1.1, at_most=True))
