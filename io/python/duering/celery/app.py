"""The Celery app, which diverts each delayed message at the point where it would be published."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cached_property
from typing import Any

import celery
from celery.app import amqp, control
from celery.utils.time import maybe_iso8601, maybe_make_aware

import duering

from . import envelope, routing
from .settings import Settings
from .store import Store, logger, revoke


class _Diverter:
    """Stands in for the producer of one message. Celery's signals and events run as usual."""

    def __init__(self, producer: Any, body: Any, take: Callable[[dict[str, Any]], bool]) -> None:
        self._producer, self._body, self._take = producer, body, take

    def publish(self, body: Any, **options: Any) -> Any:
        if body is self._body and self._take(options):
            return None
        return self._producer.publish(body, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._producer, name)


class AMQP(amqp.AMQP):
    @cached_property
    def duering_store(self) -> Store:
        return Store()

    @cached_property
    def _relay_brokers(self) -> set[routing.Broker]:
        return routing.brokers_of(self.app)

    def _create_task_sender(self) -> Callable[..., Any]:
        send = super()._create_task_sender()

        def send_or_divert(producer: Any, name: str, message: Any, **options: Any) -> Any:
            headers, _, body, _ = message
            if (headers or body).get("eta"):  # protocol 1 has it in the body
                producer = self._divert(producer, name, body, routing.queue_name(self, options))
            return send(producer, name, message, **options)

        return send_or_divert

    def _divert(self, producer: Any, name: str, body: Any, queue: str) -> Any:
        settings = Settings.of(self.app)
        mode = settings.mode_of(queue)

        def take(options: dict[str, Any]) -> bool:
            try:
                if producer.connection.transport.driver_name != "py-amqp":
                    raise ValueError("the relay publishes through py-amqp only")
                if routing.broker_of(producer.connection) not in self._relay_brokers:
                    raise ValueError("the relay publishes to the app's own broker only")
                return self._schedule(settings, mode, body, options)
            except (duering.Error, ValueError, TypeError, OverflowError) as error:
                logger.warning("duering did not take task %s[%s], so Celery does the waiting: %s",
                               name, options.get("correlation_id"), error)
                return False

        return producer if mode == "off" else _Diverter(producer, body, take)

    def _schedule(self, settings: Settings, mode: str, body: Any, options: dict[str, Any]) -> bool:
        """Returns whether the broker is to be spared the message."""
        headers = options["headers"]
        if "eta" not in headers:
            raise ValueError("it needs task_protocol 2")
        eta = maybe_make_aware(maybe_iso8601(headers["eta"]), self.app.timezone)
        payload = envelope.pack(body, options)
        if len(payload) > duering.PAYLOAD_MAX:
            raise ValueError(f"it has {len(payload)} bytes, over {duering.PAYLOAD_MAX}")
        self.duering_store.put(settings, headers, eta,
                               payload if mode == "on" else envelope.shadow_of(payload))
        return mode == "on"


class Control(control.Control):
    def revoke(self, task_id: str | list[str], *args: Any, **kwargs: Any) -> Any:
        """Cancel the tasks' timers on this host, then tell the workers and the other relays."""
        settings = Settings.of(self.app)
        try:  # whatever the mode, as tasks stay pending through a rollback
            revoke(self.app, self.app.amqp.duering_store.client(settings), task_id)
        except duering.Error as error:
            logger.log(logging.WARNING if settings.holds_tasks else logging.DEBUG,
                       "Revoking %r is left to the relays and workers: %s", task_id, error)
        return super().revoke(task_id, *args, **kwargs)


class Celery(celery.Celery):
    """A Celery app whose countdown=, eta= and retry() wait in duering."""

    amqp_cls = "duering.celery:AMQP"
    control_cls = "duering.celery:Control"
