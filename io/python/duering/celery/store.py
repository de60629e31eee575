"""Puts tasks into duering, and takes revoked ones out."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from celery.app.task import Context
from celery.utils.functional import maybe_list
from kombu import compression, serialization

import duering

from . import envelope
from .settings import Settings

logger = logging.getLogger("duering.celery")

LEASE = 120 * duering.SECOND  # longer than the relay waits for a confirm
_HEARTBEAT_AGE_MAX = duering.SECOND
_REST_FACTOR = 4  # a hung daemon gets at most a fifth of the callers' time


class Store:
    """One for each app. Its threads share a client, and a forked child opens its own."""

    def __init__(self) -> None:
        self._opened: tuple[int, str | None, duering.Client] | None = None
        self._ask_again_s = 0.0

    def client(self, settings: Settings) -> duering.Client:
        opened = self._opened
        if opened and opened[:2] == (os.getpid(), settings.instance):
            try:
                opened[2].health()
                return opened[2]
            except duering.DestroyedError:
                pass
        asked_s = time.monotonic()
        if asked_s < self._ask_again_s:
            raise duering.NoDaemonError("the daemon did not answer a moment ago")
        try:
            client = duering.Client(instance=settings.instance, lazy=True,
                                    patience=settings.sync_timeout_ns)
        except duering.NoDaemonError:
            waited_s = time.monotonic() - asked_s
            if waited_s >= settings.sync_timeout:
                self._ask_again_s = time.monotonic() + _REST_FACTOR * waited_s
            raise
        self._opened = (os.getpid(), settings.instance, client)
        return client

    def put(self, settings: Settings, headers: dict[str, Any], eta: datetime,
            payload: bytes) -> None:
        """Arm a task's timer. If this raises, the task is not in duering."""
        client = self.client(settings)
        if client.health().heartbeat_age_ns > _HEARTBEAT_AGE_MAX:
            self._opened = None  # the instance may have been made anew
            raise duering.NoDaemonError("the daemon is not answering")
        channel = client.declare_channel(settings.channel)
        key, retries = envelope.key_of(headers["id"]), headers.get("retries") or 0
        durable = not envelope.is_shadow(payload)
        timer = client.arm(at=eta, to=channel, payload=payload, key=key, tag=retries, ack=True,
                           lease=LEASE, durable=durable,
                           replace=_is_spent(client, channel, key, retries))
        try:
            if durable:
                _sync(client, settings)
        except duering.Error:
            if client.cancel(timer):  # otherwise the relay has published it meanwhile
                raise
        except BaseException:  # such as a soft time limit: the caller will take it as not sent
            client.cancel(timer)
            raise


def revoke(app: Any, client: duering.Client, task_ids: str | Iterable[str]) -> None:
    """Cancel the timers that these tasks have on this host."""
    settings = Settings.of(app)
    ids = list(maybe_list(task_ids) or ())
    cancelled = []
    for name in (settings.channel, settings.dead_letters):  # the way in which a task may be moving
        with suppress(duering.NoChannelError):
            channel = client.find_channel(name)
            cancelled += [_take(client, channel, task_id) for task_id in ids]
    tasks = [info for info in cancelled if info and not envelope.is_shadow(info.payload)]
    for info in tasks:
        if not info.held:  # a held one is on its way to a worker, which will report it
            _mark_revoked(app, envelope.Envelope(info.payload))
    if tasks:
        _sync(client, settings)


def _sync(client: duering.Client, settings: Settings) -> None:
    if settings.sync:
        client.sync(settings.sync_timeout_ns)


def _mark_revoked(app: Any, task: envelope.Envelope) -> None:
    """Do what a worker does when it discards a task, so that results and chords see it."""
    properties = task.read_properties()
    headers = properties["application_headers"]
    request = Context(headers, reply_to=properties.get("reply_to"),
                      correlation_id=properties.get("correlation_id"))
    try:
        method = headers.get("compression")
        _, _, canvas = serialization.loads(
            compression.decompress(task.body, method) if method else task.body,
            properties["content_type"], properties["content_encoding"],
            accept=serialization.prepare_accept_content(app.conf.accept_content))
        request.update(canvas)
        app.backend.mark_as_revoked(headers["id"], "revoked", request=request,
                                    store_result=not headers.get("ignore_result"))
    except Exception:
        logger.exception("Task %r is cancelled, but not marked as revoked", headers["id"])


def _find(client: duering.Client, channel: int, key: int) -> duering.TimerInfo | None:
    timer = client.find_key(key, channel)
    return client.lookup(timer) if timer else None


def _is_spent(client: duering.Client, channel: int, key: int, retries: int) -> bool:
    """A task can retry before the relay has acknowledged the timer that started it."""
    earlier = _find(client, channel, key) if retries else None
    return earlier is not None and earlier.deliveries > 0 and earlier.tag < retries


def _take(client: duering.Client, channel: int, task_id: str) -> duering.TimerInfo | None:
    info = _find(client, channel, envelope.key_of(task_id))
    return info if info and client.cancel(info.timer) else None
