"""The project's performance targets, each judged from the medians of one run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .plan import MIXES
from .results import Results

# The wheel is our own baseline and no peer, so its ratios are listed without a goal.
POLLED_PEERS = ("rte_timer", "libevent")

# What counts as unchanged: two medians of the same thing differ by several percent.
UNCHANGED = 1.1


@dataclass
class Verdict:
    name: str
    measured: float  # NaN if a figure that it needs was not measured
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def status(self) -> str:
        if math.isnan(self.measured):
            return "not run"
        if self.at_least is not None:
            return "met" if self.measured >= self.at_least else "missed"
        if self.at_most is not None:
            return "met" if self.measured <= self.at_most else "missed"
        return "ahead" if self.measured >= 1 else "behind"


class Reading:
    """Figures by row, as NaN where one is missing, so that NaN spreads to the verdict."""

    def __init__(self, results: Results) -> None:
        self.results = results

    def of(self, row: str, figure: str, subject: str = "duering") -> float:
        return float(self.results.figures(row, subject).get(figure, math.nan))

    def all_of(self, row: str, figure: str, subjects: tuple[str, ...]) -> list[float]:
        values = [self.of(row, figure, subject) for subject in subjects]
        return [math.nan] if any(map(math.isnan, values)) else values

    def gain(self, row: str, figure: str, *peers: str, ours: str = "duering") -> float:
        """How many times better ours is than the best of the peers."""
        if figure == "per_second":
            return self.of(row, figure, ours) / max(self.all_of(row, figure, peers))
        return min(self.all_of(row, figure, peers)) / self.of(row, figure, ours)

    def growth(self, mix: str) -> Verdict:
        """A table that was not filled in the time allowed cannot meet this target."""
        small, large = f"life/{mix}/1M", f"life/{mix}/10M"
        ratio = self.of(large, "cost_ns") / self.of(small, "cost_ns")
        if self.of(small, "armed_%") < 100 or self.of(large, "armed_%") < 100:
            ratio = math.inf
        return Verdict(f"life/{mix}: cost at 10M over 1M", ratio, "x", at_most=2)


def lateness(read: Reading) -> Iterator[Verdict]:
    long, short = "lateness/25-45ms", "lateness/5-200us"
    for row, peer, goals in (
        (long, "rte_timer", (1, 2)),
        (short, "rte_timer", (0.8, 1)),
        (long, "adapter", (5,)),
        (short, "adapter", (5,)),
    ):
        for goal in goals:
            gain = read.gain(row, "p50_ns", peer)
            yield Verdict(f"{row}: median, against {peer}", gain, "x", goal)
    mixed = read.gain("lateness/mixed", "p99_ns", *POLLED_PEERS)
    yield Verdict("lateness/mixed: p99, against the best polled peer", mixed, "x", 2)
    sleeping = read.gain("lateness/sleeping", "p50_ns", "timerfd", ours="duering-wait")
    yield Verdict("lateness/sleeping: median, against timerfd", sleeping, "x", 10)
    early = [
        each["early"]
        for (_, subject), rounds in read.results.rounds.items()
        for each in rounds
        if subject.startswith("duering") and "early" in each
    ]
    yield Verdict("early events, in every row", sum(early) if early else math.nan, "", at_most=0)
    for row, base, limit in (
        ("probe/periodic", "probe/one-shot", 1.5),
        ("probe/utc", "probe/one-shot", 1.5),
        ("probe/busy-journal", "probe/one-shot", UNCHANGED),
        ("probe/crowded-neighbour", "probe/quiet-neighbour", UNCHANGED),
    ):
        ratio = read.of(row, "p50_ns") / read.of(base, "p50_ns")
        if read.of(row, "began_late") > 0:  # the probes missed part of what they were to watch
            ratio = math.nan
        yield Verdict(f"{row}: median, over {base}", ratio, "x", at_most=limit)


def speed(read: Reading) -> Iterator[Verdict]:
    recent = [f"cancel-arm/{t}/{clock}" for t in ("200ms", "300us") for clock in ("at", "after")]
    for rows, figure, goals in (
        (recent, "cost_ns", (5, 10)),
        (["cancel-arm/random/at", "cancel-arm/random/after"], "cost_ns", (40,)),
        (["cancel-arm/random/batch"], "cost_ns", (100,)),
        (["burst/fresh"], "last_ns", (5, 15)),
        (["burst/shuffled"], "last_ns", (15,)),
    ):
        for row in rows:
            for goal in goals:
                gain = read.gain(row, figure, "rte_timer")
                yield Verdict(f"{row}: against rte_timer", gain, "x", goal)
    for row, peers in (
        ("throughput/25ms", (*POLLED_PEERS, "adapter")),
        ("throughput/25-45ms", POLLED_PEERS),
    ):
        yield Verdict(row, read.of(row, "per_second"), "per_second", 20e6)
        yield Verdict(f"{row}: against the best peer", read.gain(row, "per_second", *peers), "x", 2)
    yield read.growth("uniform")
    counters = read.of("counters", "cost_ns") - read.of("counters", "cost_ns", "duering-uncounted")
    yield Verdict("counters: added to an event", counters, "ns", at_most=5)
    for row, peers, goal in (
        ("durable/1", ("redis",), 1),
        ("durable/1000", ("redis", "redis-one-zadd"), 2),
    ):
        yield Verdict(f"{row}: against Redis", read.gain(row, "per_second", *peers), "x", goal)
    simulated = read.of("simulation/1000", "per_second")
    yield Verdict("simulation/1000", simulated, "per_second", 10e6)


def limits(read: Reading) -> Iterator[Verdict]:
    for row, figure, unit, limit in (
        ("empty-poll", "cost_ns", "ns", 5),
        ("memory", "bytes", "bytes", 96),
        ("idle/attached", "daemon_cpu_%", "%", 5),
        ("idle/alone", "daemon_cpu_%", "%", 0.1),
        ("takeover", "took_ns", "ns", 25e6),
        ("dead-man", "p50_ns", "ns", 1e6),
        ("cold-start", "took_ns", "ns", 2e9),
    ):
        yield Verdict(row, read.of(row, figure), unit, at_most=limit)


def beside_the_wheel(read: Reading) -> Iterator[Verdict]:
    for row, figure in (
        ("lateness/25-45ms", "p50_ns"),
        ("lateness/mixed", "p99_ns"),
        ("cancel-arm/200ms/at", "cost_ns"),
        ("cancel-arm/random/at", "cost_ns"),
        ("burst/shuffled", "last_ns"),
        ("throughput/25-45ms", "per_second"),
    ):
        yield Verdict(f"{row}: against our wheel", read.gain(row, figure, "wheel"), "x")


def standard(results: Results) -> list[Verdict]:
    read = Reading(results)
    return [*lateness(read), *speed(read), *limits(read), *beside_the_wheel(read)]


def ranked_gaps(read: Reading, rivals: tuple[str, ...]) -> list[Verdict]:
    """Every duering cell of the matrix against the best of the rivals, the worst gap first."""
    gaps = []
    for row, ours in read.results.rounds:
        if row.startswith("life/") and ours.startswith("duering"):
            costs = {rival: read.of(row, "cost_ns", rival) for rival in rivals}
            gain = read.gain(row, "cost_ns", *rivals, ours=ours)
            if not math.isnan(gain):
                best = min(costs, key=costs.__getitem__)
                gaps.append(Verdict(f"{row}: {ours} against {best}", gain, "x"))
    return sorted(gaps, key=lambda verdict: verdict.measured)


def matrix(results: Results) -> list[Verdict]:
    read = Reading(results)
    gaps = ranked_gaps(read, POLLED_PEERS) + ranked_gaps(read, ("wheel",))
    return [*map(read.growth, MIXES), *gaps]
