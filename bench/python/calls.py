"""What duering costs from Python, beside asyncio's own timers, with other timers pending."""

import argparse
import asyncio
import gc
import random
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

import duering
import services
from duering import MILLISECOND, SECOND
from report import Row, percentile, publish

OPERATIONS = 100_000
TURN = 1000  # operations between turns of the event loop, in which asyncio drops cancelled timers
ROUNDS = 5
HOUR_S = 3600
ASYNCIO_PENDING_MAX = 1_000_000


def ignore() -> None:
    pass


async def time_ns(turn: Callable[[list[int]], None], choices: list[int]) -> int:
    """The median over rounds of the time for one operation, the loop's overhead included."""
    turns = [choices[start:start + TURN] for start in range(0, len(choices), TURN)]
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter_ns()
        for places in turns:
            turn(places)
            await asyncio.sleep(0)
        rounds.append((time.perf_counter_ns() - start) / len(choices))
    return round(statistics.median(rounds))


async def asyncio_costs(pending: int, choices: dict[str, list[int]]) -> dict[str, int]:
    loop = asyncio.get_running_loop()
    handles = [loop.call_later(HOUR_S + random.random() * HOUR_S, ignore) for _ in range(pending)]

    def cancel_and_arm(places: list[int]) -> None:
        for place in places:
            handles[place].cancel()
            handles[place] = loop.call_later(HOUR_S, ignore)

    return {name: await time_ns(cancel_and_arm, places) for name, places in choices.items()}


async def duering_costs(client: duering.Client, pending: int,
                        choices: dict[str, list[int]]) -> dict[str, dict[str, int]]:
    hour, delta = HOUR_S * SECOND, timedelta(hours=1)
    timers = [client.arm(after=hour + random.randrange(hour)) for _ in range(pending)]

    def cancel_and_arm(places: list[int]) -> None:
        for place in places:
            client.cancel(timers[place])
            timers[place] = client.arm(after=hour)

    def with_payload(places: list[int]) -> None:
        for place in places:
            client.cancel(timers[place])
            timers[place] = client.arm(after=delta, tag=place, payload=b"sixteen bytes...")

    def rearm(places: list[int]) -> None:
        for place in places:
            client.rearm(timers[place], after=hour)

    forms = {"cancel + arm": cancel_and_arm, "cancel + arm, timedelta and payload": with_payload,
             "rearm": rearm}
    return {form: {name: await time_ns(turn, places) for name, places in choices.items()}
            for form, turn in forms.items()}


def cost_rows(client: duering.Client, pending: int, interface: str) -> list[Row]:
    choices = {"recent": [0] * OPERATIONS, "random": random.choices(range(pending), k=OPERATIONS)}
    costs = {f"{interface}: {form}": cost
             for form, cost in asyncio.run(duering_costs(client, pending, choices)).items()}
    if not client.simulation and pending <= ASYNCIO_PENDING_MAX:
        costs["asyncio: cancel + call_later"] = asyncio.run(asyncio_costs(pending, choices))
    return [{"operation": name, "pending": pending, "recent_ns": cost["recent"],
             "random_ns": cost["random"]} for name, cost in costs.items()]


def lateness_rows(client: duering.Client, pending: int, samples: int) -> list[Row]:
    async def poll(at: int) -> None:
        client.arm(at=at)
        while not client.poll():
            pass

    async def dispatch(at: int) -> None:
        client.arm(at=at)
        while not client.dispatch(id, 1):
            pass

    async def wait(at: int) -> None:
        client.arm(at=at)
        client.wait()

    async def wait_async(at: int) -> None:
        client.arm(at=at)
        await client.wait_async()

    async def asyncio_sleep(at: int) -> None:
        await asyncio.sleep((at - time.monotonic_ns()) / SECOND)

    async def sample(reach: Callable[[int], Awaitable[None]]) -> Row:
        late_us = []
        for _ in range(samples):
            at = time.monotonic_ns() + random.randrange(MILLISECOND, 4 * MILLISECOND)
            await reach(at)
            late_us.append((time.monotonic_ns() - at) / 1000)
        return {"interface": reach.__name__, "pending": 0 if reach is asyncio_sleep else pending,
                "p50_us": round(percentile(late_us, 0.5), 1),
                "p99_us": round(percentile(late_us, 0.99), 1)}

    return [asyncio.run(sample(each)) for each in (poll, dispatch, wait, wait_async, asyncio_sleep)]


def simulated_row(simulation: duering.Simulation, client: duering.Client, pending: int) -> Row:
    events: list[Any] = []
    client.arm(every=MILLISECOND, count=OPERATIONS)
    start = time.perf_counter()
    simulation.run(client.now() + OPERATIONS * MILLISECOND, {client: events.append})
    return {"interface": "Simulation.run", "pending": pending,
            "events_per_s": round(len(events) / (time.perf_counter() - start))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pending", type=int, nargs="+", default=[100, 1_000_000, 10_000_000])
    parser.add_argument("--samples", type=int, default=1000, help="of lateness, for each row")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    random.seed(1)
    tables: dict[str, list[Row]] = {"cost": [], "lateness": [], "simulation": []}
    for pending in options.pending:
        slots = pending * 5 // 4 + 65536
        with ExitStack() as stack:
            services.start_daemon(stack, slots)
            client = stack.enter_context(duering.Client("bench"))
            tables["cost"] += cost_rows(client, pending, "live")
            gc.collect()
            tables["lateness"] += lateness_rows(client, pending, options.samples)
        with duering.Simulation(timers=slots) as simulation, simulation.attach("bench") as client:
            tables["cost"] += cost_rows(client, pending, "simulated")
            tables["simulation"].append(simulated_row(simulation, client, pending))
    publish(tables, options.json)


if __name__ == "__main__":
    main()
