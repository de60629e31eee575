"""The Celery app of the countdown benchmark: plain, or with duering if $BENCH_SIDE says so."""

import os
import time

import celery

import duering.celery

SIDE = os.environ["BENCH_SIDE"]

app = (duering.celery.Celery if SIDE == "duering" else celery.Celery)(
    "probes", broker=os.environ["BENCH_BROKER"])
app.conf.update(task_default_queue=SIDE, task_ignore_result=True)

# No limit, on both sides. With one, a worker widens it by a round trip to the broker for every few
# countdowns, and would need far longer than this benchmark to take in the backlog.
app.conf.worker_prefetch_multiplier = 0


def record(due_s: float) -> None:
    late_s = time.time() - due_s
    with open(os.environ["BENCH_SAMPLES"], "a") as samples:
        samples.write(f"{late_s}\n")


probe = app.task(record, name="probe")
