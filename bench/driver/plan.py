"""Which workloads run through which subjects, and with what settings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

US, MS, SECOND = 10**3, 10**6, 10**9
MILLION = 10**6

Settings = dict[str, int | str]

DEFAULTS: Settings = {
    "pending": MILLION,
    "duration_ns": 500 * MS,
    "read": "poll",
    "clients": 1,
    "serve": "",
    "tick_ns": 100,
}

# A subject's program, and what it changes in any workload's settings. Without a program, it is
# the one that the row names. The kernel's timers and the floor carry no background.
SUBJECTS: dict[str, tuple[str | None, Settings]] = {
    "duering": (None, {}),
    "duering-callback": (None, {"read": "callback"}),
    "duering-wait": (None, {"read": "wait"}),
    "duering-fd": (None, {"read": "descriptor"}),
    "duering-lead0": (None, {"serve": "--lead=0ms"}),
    "duering-spin": (None, {"serve": "--pace=spin"}),
    "duering-32": (None, {"clients": 32}),
    "duering-uncounted": ("duering-uncounted", {}),
    "rte_timer": ("rte_timer", {}),
    "adapter": ("adapter", {}),
    "libevent": ("libevent", {}),
    "timerfd": ("timerfd", {"pending": 0}),
    "io_uring": ("io_uring", {"pending": 0}),
    "wheel": ("wheel", {}),
    "floor": ("spin", {"pending": 0}),
    "redis": (None, {"pipelined": 1}),
    "redis-one-zadd": (None, {"pipelined": 0}),
}

POLLED = ["duering", "rte_timer", "libevent", "wheel"]
LARGE = [*POLLED, "adapter"]
EVERY = [*LARGE, "timerfd", "io_uring"]
MIXES = ["uniform", "heavy-tailed", "equal", "descending", "cancelled", "rearmed"]
SIZES = {"100": 100, "1M": MILLION, "10M": 10 * MILLION}


@dataclass
class Case:
    """One subject in one row of the table."""

    row: str
    subject: str
    program: str
    workload: str
    settings: Settings


def by_row(cases: Iterable[Case]) -> dict[str, list[Case]]:
    rows: dict[str, list[Case]] = {}
    for case in cases:
        rows.setdefault(case.row, []).append(case)
    return rows


def compared(row: str, workload: str, subjects: list[str], **settings: int | str) -> list[Case]:
    cases = []
    for subject in subjects:
        program, changes = SUBJECTS[subject]
        merged = DEFAULTS | settings | changes
        cases.append(Case(row, subject, program or "duering", workload, merged))
    return cases


def feature(row: str, workload: str, subject: str = "duering", **settings: int | str) -> list[Case]:
    [case] = compared(row, workload, [subject], **settings)
    return [replace(case, program="features")]


def lateness() -> Iterator[Case]:
    everyone = [*EVERY, "floor"]
    variants = ["duering-callback", "duering-lead0", "duering-spin"]
    long = {"per_second": 20_000, "min_ns": 25 * MS, "max_ns": 45 * MS}
    short = {"per_second": 20_000, "min_ns": 5 * US, "max_ns": 200 * US}
    yield from compared("lateness/25-45ms", "lateness", everyone + variants, **long)
    yield from compared("lateness/5-200us", "lateness", everyone + variants[:1], **short)
    yield from compared("lateness/mixed", "mixed", [*LARGE, "floor"])
    sleepers = ["duering-wait", "duering-fd", "libevent", "timerfd", "io_uring"]
    yield from compared("lateness/sleeping", "sleeping", sleepers, read="wait", per_second=1000)


def churn() -> Iterator[Case]:
    def row(name: str, subjects: list[str], timeout_ns: int, by: str, clock: str) -> list[Case]:
        # A coarse tick keeps the adapter's service core off the lines that the reader writes.
        steady = {"timeout_ns": timeout_ns, "duration_ns": 100 * MS, "tick_ns": 10 * US}
        return compared(name, "churn", subjects, by=by, clock=clock, **steady)

    for name, timeout_ns in {"200ms": 200 * MS, "300us": 300 * US}.items():
        yield from row(f"cancel-arm/{name}/at", POLLED, timeout_ns, "cancel", "cached")
        yield from row(f"cancel-arm/{name}/after", EVERY, timeout_ns, "cancel", "read")
    yield from row("cancel-arm/random/at", POLLED, 0, "cancel", "cached")
    yield from row("cancel-arm/random/after", LARGE, 0, "cancel", "read")
    yield from row("cancel-arm/random/batch", LARGE, 0, "batch", "cached")
    yield from row("rearm/200ms/at", POLLED, 200 * MS, "rearm", "cached")
    yield from row("rearm/200ms/after", POLLED, 200 * MS, "rearm", "read")


def delivery() -> Iterator[Case]:
    burst = {"timers": 100_000, "repeats": 1, "tick_ns": 10 * US}
    yield from compared("burst/fresh", "burst", [*LARGE, "io_uring"], shuffled=0, **burst)
    yield from compared("burst/shuffled", "burst", POLLED, shuffled=1, **burst)
    counted = ["duering", "duering-uncounted"]
    yield from compared("counters", "burst", counted, timers=2000, repeats=15, shuffled=0)
    flow = {"timers": 3 * MILLION, "min_ns": 25 * MS, "tick_ns": 10 * US}
    yield from compared("throughput/25ms", "throughput", LARGE, max_ns=25 * MS, **flow)
    yield from compared("throughput/25-45ms", "throughput", POLLED, max_ns=45 * MS, **flow)
    yield from compared("empty-poll", "empty-poll", POLLED, duration_ns=50 * MS)


def life(mix: str, size: str, subjects: list[str]) -> Iterator[Case]:
    """The time for arming is a limit, not a pace. Slow subjects get more of it."""
    timers = SIZES[size]
    passes = {"cancelled": 2, "rearmed": 3}.get(mix, 1)
    for subject in subjects:
        allowance_ns = 2000 if subject in ("rte_timer", "libevent") else 100
        yield from compared(
            f"life/{mix}/{size}",
            "lifecycle",
            [subject],
            pending=0,
            timers=timers,
            mix=mix,
            arming_ns=min(max(timers * allowance_ns, MS // 2), 1500 * MS // passes),
            span_ns=100 * MS if timers >= MILLION else MS,
            repeats=1 if timers >= MILLION else 50,
        )


def features() -> Iterator[Case]:
    for kind in ("one-shot", "periodic", "utc"):
        yield from feature(f"probe/{kind}", "repeating", kind=kind, journal=0)
    yield from feature("probe/busy-journal", "repeating", kind="one-shot", journal=1)
    for name, timers in {"quiet": 0, "crowded": MILLION}.items():
        row = f"probe/{name}-neighbour"
        yield from feature(row, "neighbour", timers=timers, room=MILLION)
    for subject in ("duering", "duering-spin"):
        yield from feature("hop", "hop", subject)
    yield from feature("dead-man", "dead-man", repeats=15)
    yield from feature("takeover", "takeover")
    yield from feature("idle/attached", "idle", attached=1)
    yield from feature("idle/alone", "idle", attached=0)
    yield from feature("memory", "memory")
    for batch in (1, 1000):
        yield from feature(f"durable/{batch}", "durable", batch=batch, timers=2 * MILLION)
        yield from feature(f"durable/{batch}", "redis", "redis", batch=batch)
    yield from feature("durable/1000", "redis", "redis-one-zadd", batch=1000)
    yield from feature("cold-start", "cold-start", timers=MILLION)
    yield from feature("simulation/1000", "simulation", timers=1000, events=5 * MILLION)
    yield from feature("command-line/1M", "command-line", timers=MILLION)


def standard() -> list[Case]:
    sizes = [case for size in ("1M", "10M") for case in life("uniform", size, ["duering"])]
    return [*lateness(), *churn(), *delivery(), *sizes, *features()]


def matrix() -> list[Case]:
    cases: list[Case] = []
    readers = ["duering-callback", "duering-wait", "duering-fd"]
    for mix in MIXES:
        for size in SIZES:
            cases += life(mix, size, [*POLLED, "duering-32", *readers])
    for size, timers in SIZES.items():
        cases += feature(f"simulation/{size}", "simulation", timers=timers, events=5 * MILLION)
    for size in ("100", "1M"):
        cases += feature(f"command-line/{size}", "command-line", timers=SIZES[size])
    return cases


def shrunk(case: Case) -> Case:
    limits = {
        "pending": 2000,
        "timers": 2000,
        "room": 2000,
        "events": 20_000,
        "repeats": 2,
        "duration_ns": 20 * MS,
        "arming_ns": 5 * MS,
        "span_ns": 5 * MS,
    }
    smaller = {k: min(int(v), limits[k]) for k, v in case.settings.items() if k in limits}
    return replace(case, settings=case.settings | smaller)


def megabytes(case: Case) -> int:
    """A generous figure for the hugepages that the case can use."""
    timers = sum(int(case.settings.get(name, 0)) for name in ("pending", "timers"))
    return 1024 + timers * 128 // 2**20
