"""Plain Celery beside duering.celery, with a backlog of tasks that are an hour or more away.

Each side in turn has a fresh broker and worker. Once the backlog is in place, probes are
scheduled at random moments of a later stretch, and each notes how late it started.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path

import psutil

import services
from report import Row, percentile, publish
from services import Service, wait_until

SLOTS_PER_TASK = 32


def send_backlog(count: int) -> None:
    from probes import app, probe

    app.conf.duering_sync = False  # only while filling; the probes pay for theirs
    for _ in range(count):
        probe.apply_async((0,), countdown=3600 + random.random() * 3600)


def drain() -> None:
    """Sends an ordinary task, which the worker starts once it has taken in all before it."""
    from probes import probe

    probe.delay(0)


def send_probes(count: int, rate: float) -> float:
    """Returns the median seconds that scheduling one took."""
    from probes import probe

    random.seed(1)
    first_s = time.time() + 2 + count / 250
    costs_s = []
    for due_s in sorted(first_s + random.random() * count / rate for _ in range(count)):
        start_s = time.perf_counter()
        probe.apply_async((due_s,), eta=datetime.fromtimestamp(due_s, timezone.utc))
        costs_s.append(time.perf_counter() - start_s)
    if time.time() > first_s:
        raise RuntimeError("the first probes fell due while others were being scheduled")
    return statistics.median(costs_s)


def resident_mib(service: Service) -> float:
    """Of the main process, which is the one that holds waiting tasks."""
    return round(float(psutil.Process(service.process.pid).memory_info().rss) / 2**20, 1)


def measure(side: str, options: argparse.Namespace) -> Row:
    with ExitStack() as stack:
        home = services.scratch(stack)
        samples = home / "samples"
        os.environ.update(BENCH_SIDE=side, BENCH_SAMPLES=str(samples))
        helpers = []
        if side == "duering":
            slots = (options.waiting + options.probes) * SLOTS_PER_TASK + 65536
            helpers.append(services.start_daemon(stack, slots, durable=True))
            helpers.append(stack.enter_context(Service(
                [sys.executable, "-m", "duering.celery", "-A", "probes"], home / "relay.log",
                "Relaying")))
        worker = stack.enter_context(Service(
            [sys.executable, "-m", "celery", "-A", "probes", "worker", "-c", 2],
            home / "worker.log", "[queues]"))
        sender = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("fork")))

        def catch_up() -> None:
            samples.write_text("")
            sender.submit(drain).result()
            wait_until(samples.read_text, "the worker to take in its queue", options.patience)
            samples.write_text("")

        catch_up()
        idle_mib = resident_mib(worker)
        sender.submit(send_backlog, options.waiting).result()
        catch_up()
        loaded_mib = resident_mib(worker)
        cost_s = sender.submit(send_probes, options.probes, options.rate).result()
        time.sleep(options.probes / options.rate + options.probes / 250)
        wait_until(lambda: samples.read_text().count("\n") >= options.probes, "the probes")
        if side == "duering" and len(services.pending("celery")) < options.waiting:
            raise RuntimeError("some of the backlog fell back to Celery")
        late_ms = [float(line) * 1000 for line in samples.read_text().split()]
        return {"side": side, "waiting": options.waiting, "worker_idle_mib": idle_mib,
                "worker_loaded_mib": loaded_mib,
                "daemon_and_relay_mib": round(sum(map(resident_mib, helpers)), 1),
                "late_p50_ms": round(percentile(late_ms, 0.5), 2),
                "late_p99_ms": round(percentile(late_ms, 0.99), 2),
                "schedule_p50_us": round(cost_s * 1e6)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waiting", type=int, default=100_000)
    parser.add_argument("--probes", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=100, help="probes a second")
    parser.add_argument("--patience", type=int, default=150, help="seconds for the backlog")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    rows = []
    for side in ("celery", "duering"):
        with ExitStack() as stack:
            os.environ["BENCH_BROKER"] = services.start_broker(stack).url
            rows.append(measure(side, options))
    publish({"countdowns": rows}, options.json)


if __name__ == "__main__":
    main()
