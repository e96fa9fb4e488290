"""The results of a comparison, as they are printed and kept in JSON."""

import statistics
from dataclasses import dataclass, field

FASTEST = "the fastest peer"


@dataclass
class Entry:
    """One contestant in one row."""

    seconds: float = 0  # The best of all rounds.
    median_seconds: float = 0
    version: str = ""
    error: float | None = None  # Against PyTorch.
    share: float | None = None  # Of `limit`.
    limit: str = ""
    peak_bytes: int | None = None


@dataclass
class Target:
    name: str
    value: float | None  # None if something that it needs is missing.
    goal: float
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.value is not None and (self.value <= self.goal if self.at_most else self.value >= self.goal)


@dataclass
class Row:
    name: str
    entries: dict[str, Entry] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # Contestants, and the reasons.
    limits: dict[str, float] = field(default_factory=dict)  # Operations or bytes a second.
    latency: dict[str, float] = field(default_factory=dict)
    perplexity: dict[str, float] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)

    def record(self, rounds: dict[str, list[float]]) -> None:
        for name, times in rounds.items():
            entry = self.entries.setdefault(name, Entry())
            entry.seconds, entry.median_seconds = min(times), statistics.median(times)

    def compare(self, peer: str, goal: float, ours: str = "wick") -> None:
        """Adds a target for the peer's time divided by wick's."""
        times = [
            entry.seconds
            for name, entry in self.entries.items()
            if name == peer or (peer == FASTEST and not name.startswith("wick"))
        ]
        ratio = min(times) / self.entries[ours].seconds if times and ours in self.entries else None
        self.targets.append(Target(f"{ours} against {peer}", ratio, goal))


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * pair[0] >= 1), (1e9, "ns"))
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def show(row: Row) -> None:
    print(f"\n{row.name}")
    for name, entry in row.entries.items():
        ratio = f"x{entry.seconds / row.entries['wick'].seconds:.2f}" if "wick" in row.entries else ""
        notes = [
            f"{entry.share:.0%} of the {entry.limit}" if entry.share else "",
            f"{entry.peak_bytes / 2**20:.1f} MiB" if entry.peak_bytes else "",
            f"error {entry.error:.1e}" if entry.error is not None else "",
            entry.version,
        ]
        print(f"  {name:<20}{duration(entry.seconds):>9} {ratio:>9}  {'; '.join(filter(None, notes))}")
    for name, reason in row.missing.items():
        print(f"  {name:<20}  missing: {reason}")
    for name, rate in row.limits.items():
        print(f"  {name}: {rate / 1e9:.1f} {'GFLOP/s' if name.endswith('peak') else 'GB/s'}")
    if row.latency:
        times = ", ".join(f"{name} {duration(value)}" for name, value in row.latency.items() if name != "calls")
        print(f"  each of {row.latency['calls']:,} calls: {times}")
    for name, value in row.perplexity.items():
        print(f"  perplexity with {name} weights: {value:.3f}")
    for target in row.targets:
        figure = "not measured" if target.value is None else f"{target.value:.3f}"
        goal = f"at {'most' if target.at_most else 'least'} {target.goal:g}"
        print(f"  {'met  ' if target.met else 'SHORT'} {target.name}: {figure}, for {goal}", flush=True)
