"""Times wick and its peers in turns, after checking their results against PyTorch's, and fails if a target is missed.

A ratio is a peer's best time divided by wick's. Operations are counted as the model defines them, so an algorithm that
needs fewer, such as Winograd's, can exceed the peak.
"""

import argparse
import ast
import contextlib
import dataclasses
import hashlib
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
import onnx
from quantized import IntegerBench
from report import FASTEST, Entry, Row, Target, show
from workers import UnavailableError, Worker, interleave

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ORT = "ONNX Runtime"
FORMATS = {ORT: "onnx", "TorchScript": "pt", "ExecuTorch": "pte"}
TOLERANCE = 1e-3
INT8_TOLERANCE = 5e-2
FLOOR = 0.9  # Against ONNX Runtime, on one thread.
CALLS_IN_A_MILLION_SAMPLES = {"lstm": 1_000_000, "wavenet": 1_000_000 // 64}


def output_of(*command: object, given: str = "") -> str:
    done = subprocess.run([str(word) for word in command], input=given, capture_output=True, text=True)
    if done.returncode != 0:
        raise UnavailableError((done.stderr.splitlines() or [f"{command[0]} failed"])[-1])
    return done.stdout


def exported(cache: Path, workload: str, *formats: str) -> Path:
    """The workload's folder, which is emptied when the code that fills it or the published weights change."""
    folder = cache / workload
    code = "".join(ast.dump(ast.parse((HERE / file).read_text())) for file in ("models.py", "export.py"))
    stamp = folder / hashlib.sha256(f"{code}{(ROOT.parent / 'shared/models').is_dir()}".encode()).hexdigest()
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
    if not stamp.exists() or not all(any(folder.glob(f"model.{suffix}*")) for suffix in formats):
        print(f"\nExporting {workload} to {folder}", flush=True)
        output_of(sys.executable, "-B", HERE / "export.py", cache, ",".join(formats), workload)
        stamp.touch()
    return folder


@dataclasses.dataclass
class Bench:
    programs: Path
    cache: Path
    seconds: float
    integers: IntegerBench

    def start(self, name: str, folder: Path, threads: int) -> Worker:
        if name in FORMATS and not (folder / f"model.{FORMATS[name]}").exists():
            raise UnavailableError("exporting failed: " + (folder / f"model.{FORMATS[name]}.missing").read_text())
        if name in ("TorchScript", "ExecuTorch"):
            return Worker([sys.executable, "-B", HERE / "python_worker.py", name.lower(), folder, threads], threads)
        program = self.programs / {ORT: "onnxruntime", "Eigen": "eigen"}.get(name, "wick")
        workload = folder.name + ("-int8" if name == "wick, int8" else "")
        cap = {"WICK_ISA": "avx2"} if name == "wick, AVX2" else {}
        return Worker([program, folder, workload, threads], threads, **cap)

    def enter(
        self, row: Row, names: list[str], folder: Path, threads: int, stack: contextlib.ExitStack
    ) -> dict[str, Worker]:
        """The contestants that start and give the right results. The row says why the others are missing."""
        workers = {}
        for name in names:
            try:
                worker = self.start(name, folder, threads)
                stack.callback(worker.close)
                version = worker.wait_until_ready()
                error = worker.check(folder / "expected.npy", INT8_TOLERANCE if "int8" in name else TOLERANCE)
                workers[name], row.entries[name] = worker, Entry(version=version, error=error)
            except UnavailableError as reason:
                row.missing[name] = str(reason)
        return workers

    def race(self, row: Row, workload: str, goals: dict[str, float], threads: int = 1) -> None:
        if threads > len(os.sched_getaffinity(0)):
            raise UnavailableError(f"it needs {threads} cores")
        folder = exported(self.cache, workload, *FORMATS.values())
        if workload == "chain":
            self.check_chain(folder)
        names = ["wick", *["wick, AVX2"] * (threads == 1), *["wick, int8"] * (workload == "decode")]
        names += [*FORMATS, *["Eigen"] * ("Eigen" in goals)]
        with contextlib.ExitStack() as stack:
            workers = self.enter(row, names, folder, threads, stack)
            work = self.work_of(row, folder)
            limits, work_in_a_call = {}, {}
            for limit in sorted({entry.limit for entry in row.entries.values()} - {""}):
                argument = limit.removesuffix(" peak") if limit.endswith("peak") else max(work.values())
                worker = Worker([self.programs / "limit", argument])
                stack.callback(worker.close)
                with contextlib.suppress(UnavailableError):
                    work_in_a_call[limit], limits[limit] = float(worker.wait_until_ready()), worker

            rounds = interleave({name: worker.time_call for name, worker in (workers | limits).items()}, self.seconds)
            row.limits = {limit: threads * work_in_a_call[limit] / min(rounds.pop(limit)) for limit in limits}
            row.record(rounds)
            for name, entry in row.entries.items():
                if entry.limit in row.limits:
                    entry.share = work[name] / entry.seconds / row.limits[entry.limit]
            if "wick" in workers and (calls := CALLS_IN_A_MILLION_SAMPLES.get(workload)):
                with workers["wick"].turn():
                    figures = [calls, *workers["wick"].ask("latency", calls)]
                row.latency = dict(zip(("calls", "median", "99.9%", "worst", "clock"), figures, strict=True))

        for peer, goal in goals.items():
            row.compare(peer, goal)
        if threads == 1 and ORT not in goals:
            row.compare(ORT, FLOOR)
        if workload == "decode":
            row.compare(FASTEST, 2.5, "wick, int8")
        if workload == "wavenet":
            row.targets.append(Target("wick's share of the peak", row.entries.get("wick", Entry()).share, 0.25))

    @staticmethod
    def work_of(row: Row, folder: Path) -> dict[str, int]:
        """Names the limit of each entry, and returns its operations or bytes in a call."""
        facts, work = json.loads((folder / "facts.json").read_text()), {}
        if "wick" not in row.entries or not facts["operations"]:
            return {}
        for name, entry in row.entries.items():
            if folder.name == "decode":
                entry.limit = "memory bandwidth"
                work[name] = facts["matrix_elements"] * (1 if "int8" in name else 4) + facts["input_bytes"]
            else:
                entry.limit = f"{(entry if name.startswith('wick') else row.entries['wick']).version} peak"
                work[name] = facts["operations"]
        return work

    def check_chain(self, folder: Path) -> None:
        output_of(self.programs / "onnxruntime", folder, "optimise", 1)
        if (count := len(onnx.load(folder / "optimised.onnx").graph.node)) != 100:
            raise UnavailableError(f"ONNX Runtime makes {count} operators of the chain's 100")

    def perplexity(self, row: Row) -> None:
        """Of the published DistilGPT2, a token at a time, on Lincoln's Gettysburg Address."""
        model = "distilbert/distilgpt2"
        folder = Path(output_of(ROOT / "examples/fetch", model).strip()) / model
        text = " ".join((HERE / "gettysburg.txt").read_text().split())
        ids = output_of(sys.executable, "-B", ROOT / "examples/tokens.py", "encode", folder, given=text)
        exact, rounded = map(float, output_of(self.programs / "wick", folder, "perplexity", 1, given=ids).split())
        row.perplexity = {"f32": exact, "int8": rounded}
        row.targets.append(Target("change in perplexity", abs(rounded / exact - 1), 0.02, at_most=True))

    def startup(self, row: Row) -> None:
        folder = exported(self.cache, "mlp", "onnx")
        output_of(self.programs / "wick", folder, "save", 1)
        results, peaks = {}, {}

        def launch(name: str, program: str, file: str) -> float:
            command, pipe = [self.programs / program, folder / file], subprocess.PIPE
            start = time.perf_counter()
            with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:
                assert process.stdout
                line = process.stdout.readline()
                seconds = time.perf_counter() - start
                if not line:
                    raise UnavailableError(f"{program} failed")
                # What `wait4` reports would include this interpreter's memory.
                status = Path(f"/proc/{process.pid}/status").read_text()
            results[name] = [float(word) for word in line.split()]
            peaks[name] = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
            return seconds

        turns: dict[str, Callable[[], float]] = {
            "wick": partial(launch, "wick", "start_wick", "model.wick"),
            ORT: partial(launch, ORT, "start_onnxruntime", "model.onnx"),
        }
        rounds = interleave(turns, self.seconds / 2)
        if not numpy.allclose(results["wick"], results[ORT], rtol=1e-4, atol=1e-5):
            raise UnavailableError("the two programs give different results")
        row.record(rounds)
        for name, peak in peaks.items():
            row.entries[name].peak_bytes = peak
        row.compare(ORT, 10)
        row.targets.append(Target(f"wick's share of {ORT}'s memory", peaks["wick"] / peaks[ORT], 0.25, at_most=True))

    def setup(self, row: Row) -> None:
        with contextlib.ExitStack() as stack:
            workers = self.enter(row, ["wick", ORT], exported(self.cache, "resnet18", "onnx"), 1, stack)
            row.record(interleave({name: worker.time_setup for name, worker in workers.items()}, self.seconds / 2))
        row.compare(ORT, 2)

    def compilation(self, row: Row) -> None:
        """The CPU time to make an object file, once each."""
        program = self.programs / "readme.cpp"
        program.write_text(re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0])
        wick, headers = [program, f"-I{ROOT}/include"], Path(sys.base_prefix) / "include"
        arguments = {
            "wick": wick,
            "libtorch": [HERE / "libtorch_module.cpp", f"-I{headers}", f"-I{headers}/torch/csrc/api/include"],
            "wick, compiled once": [*wick, "-DWICK_SEPARATE_COMPILATION"],
        }
        os.environ["CCACHE_DISABLE"] = "1"
        for name, words in arguments.items():
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            output_of(*compiler(), "-std=c++20", "-O2", "-c", *words, "-o", program.with_suffix(".o"))
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            row.record({name: [after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime]})
        row.compare("libtorch", 2)
        row.compare("libtorch", 10, "wick, compiled once")


ROWS: dict[str, Callable[[Bench, Row], None]] = {
    "mlp": partial(Bench.race, workload="mlp", goals={"Eigen": 1, ORT: 3}),
    "lstm": partial(Bench.race, workload="lstm", goals={"Eigen": 1, ORT: 40}),
    "chain": partial(Bench.race, workload="chain", goals={ORT: 30}),
    "silero": partial(Bench.race, workload="silero", goals={ORT: 2.5}),
    "wavenet": partial(Bench.race, workload="wavenet", goals={}),
    "resnet18": partial(Bench.race, workload="resnet18", goals={FASTEST: 1.1}),
    "mobilenet": partial(Bench.race, workload="mobilenet", goals={FASTEST: 1}),
    "encoder": partial(Bench.race, workload="encoder", goals={FASTEST: 1.2}),
    "decode": partial(Bench.race, workload="decode", goals={FASTEST: 1.05}),
    "perplexity": Bench.perplexity,
    "resnet18-threads": partial(Bench.race, workload="resnet18", goals={FASTEST: 1}, threads=2),
    "encoder-threads": partial(Bench.race, workload="encoder", goals={FASTEST: 1}, threads=2),
    "startup": Bench.startup,
    "setup": Bench.setup,
    "compile": Bench.compilation,
}


def on_integers(method: Callable[..., None], **settings: object) -> Callable[[Bench, Row], None]:
    return lambda bench, row: method(bench.integers, row, **settings)


for threads, ending in (1, ""), (2, "-threads"):
    for model in "minilm", "resnet18", "mobilenet":
        ROWS[f"{model}-int8{ending}"] = on_integers(IntegerBench.layers, name=model, threads=threads)
    for bits, mode, goal in (8, "prompt", 2), (8, "decode", 1.25), (4, "prompt", 1.3), (4, "decode", 1.25):
        ROWS[f"smollm-{bits}-{mode}{ending}"] = on_integers(
            IntegerBench.language_model, bits=bits, mode=mode, goal=goal, threads=threads
        )


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "g++"))


def main() -> int:
    parser = argparse.ArgumentParser("bench/run --peers", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"some of {', '.join(ROWS)}; the default is all")
    parser.add_argument("--seconds", type=float, default=6, help="how long the rounds of a row last, at least")
    parser.add_argument("--json", type=Path, help="where the results go; the default is in the build folder")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--exporters", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"there is no row named {unknown[0]}; the rows are {', '.join(ROWS)}")

    integers = IntegerBench(arguments.programs, arguments.cache / "quantized", arguments.exporters, arguments.seconds)
    bench, rows = Bench(arguments.programs, arguments.cache, arguments.seconds, integers), []
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [os.uname().machine]
    machine = {"processor": processor[0], "compiler": output_of(*compiler(), "--version").splitlines()[0]}
    print(*machine.values(), sep="; ")
    file = arguments.json or arguments.programs / "results.json"
    for name in arguments.rows or ROWS:
        rows.append(row := Row(name))
        try:
            ROWS[name](bench, row)
        except UnavailableError as reason:
            row.entries, row.missing["the whole row"] = {}, str(reason)
        show(row)
        file.write_text(json.dumps(machine | {"rows": [dataclasses.asdict(row) for row in rows]}, indent=1) + "\n")

    short = [
        row.name
        for row in rows
        if not row.targets or not all(target.met for target in row.targets) or any("wick" in n for n in row.missing)
    ]
    print(f"\nThe results are in {file}. " + (f"FAILED: {', '.join(short)}" if short else "Every target is met."))
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main())
