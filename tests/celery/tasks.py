"""The app under test. Each run of a task appends a line to the file `runs`."""

import json
import os
import time
from pathlib import Path

from kombu import Exchange, Queue

from duering.celery import Celery

HOME = Path(os.environ["TEST_HOME"])

app = Celery("tasks", broker=os.environ["TEST_BROKER"], backend=f"file://{HOME}/results")
app.conf.update(
    task_queues=[Queue(name, routing_key=name) for name in ("celery", "shadowed", "plain")] + [
        Queue("fills", Exchange("market", "topic"), routing_key="fill.eu", max_priority=5)],
    duering_queues={"shadowed": "shadow", "plain": "off"},
    duering_sync_timeout=60,  # a slow disk must not turn into a fallback
    broker_connection_max_retries=None,
)


@app.task(bind=True)
def note(self, *args, retries=0, **kwargs):
    request = self.request
    run = {"id": request.id, "args": args, "kwargs": kwargs, "time": time.time(),
           "eta": request.eta, "retries": request.retries, "route": request.delivery_info,
           "desk": request.get("desk")}
    with (HOME / "runs").open("a") as runs:
        runs.write(json.dumps(run) + "\n")
    if request.retries < retries:
        raise self.retry(countdown=0.2)
    return "done"


@app.task
def fail():
    raise RuntimeError("as planned")
