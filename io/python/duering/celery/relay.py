"""The relay: publishes each task when it is due, and acknowledges it once the broker has confirmed.

Killed before the confirm, it leaves the event held, and the next relay publishes it again. So a
task may reach the broker twice, with the same id, and is never lost.
"""

from __future__ import annotations

import os
import select
import socket
import threading
import time
from typing import Any

import amqp

import duering

from . import envelope
from .publisher import WINDOW, Publisher
from .settings import Settings
from .store import logger, revoke

_ATTEMPTS = 50
_DELAY_MAX = 60 * duering.SECOND
_PAUSE_S = 0.5  # between attempts to connect, and between looks at the stop flag
_LAST_CONFIRMS_S = 5


class Relay:
    def __init__(self, app: Any, dead_letters: bool = False) -> None:
        self._app = app
        self._settings = Settings.of(app)
        self._channel = self._settings.dead_letters if dead_letters else self._settings.channel
        self._stopping = False  # set by a signal's handler, so not behind a lock
        self._trouble = ""
        self._revokes = threading.Thread(target=self._follow_revokes, daemon=True)

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        """Relay until stop(), through restarts of the broker and of the daemon."""
        while not self._stopping:
            try:
                with duering.Client(self._channel, instance=self._settings.instance) as client:
                    self._serve(client)
            except (duering.NoDaemonError, duering.DestroyedError) as error:
                self._pause(f"Waiting for the daemon: {error}")

    def _pause(self, trouble: str) -> None:
        if trouble != self._trouble:
            logger.warning("%s", trouble)
        self._trouble = trouble
        time.sleep(_PAUSE_S)

    def _serve(self, client: duering.Client) -> None:
        self._client: duering.Client = client
        if not self._revokes.ident:
            self._revokes.start()
        self._retrier = duering.Retrier(
            client, max_attempts=_ATTEMPTS, max_delay=_DELAY_MAX,
            dead_letter=client.declare_channel(self._settings.dead_letters))
        while not self._stopping:
            try:
                self._use_broker()
            except duering.Error:
                raise
            except Exception as error:  # py-amqp, kombu, ssl and socket share no base class
                self._pause(f"Waiting for the broker: {error!r}")

    def _use_broker(self) -> None:
        # Nothing is claimed while the broker is away, so an outage uses up no attempts.
        publisher = Publisher(self._app, self._settle)
        fault = "the connection ended before the broker confirmed it"
        try:
            self._trouble = ""
            logger.info("Relaying channel %s", self._channel)
            while not self._stopping:
                self._publish_due(publisher)
                self._sleep(publisher)
            while publisher.unconfirmed and select.select([publisher], [], [], _LAST_CONFIRMS_S)[0]:
                publisher.read_confirms()
        except (amqp.ChannelError, amqp.RecoverableChannelError) as error:
            fault = f"the broker refused it, or a task sent with it: {error}"  # so no pause
        finally:
            publisher.close(fault)

    def _publish_due(self, publisher: Publisher) -> None:
        """One claim at a time, so that a failure leaves no claimed event unaccounted for."""
        for _ in range(WINDOW):
            events = self._client.poll(1) if publisher.has_room else []
            if not events:
                return
            if envelope.is_shadow(events[0].payload):
                self._settle(events[0], None)
            else:
                publisher.publish(events[0])

    def _sleep(self, publisher: Publisher) -> None:
        watched: list[Any] = [publisher]
        timeout_s = _PAUSE_S
        if publisher.has_room:
            try:
                timeout_s = min(timeout_s, self._client.before_sleep() / duering.SECOND)
                watched.append(self._client)
            except duering.NoDaemonError:
                logger.warning("The daemon has died; tasks wait until it is back")
                return
        if publisher in select.select(watched, [], [], timeout_s)[0]:
            publisher.read_confirms()
        publisher.check_progress()

    def _settle(self, event: duering.Event, fault: str | None) -> None:
        try:
            if fault is None:
                self._client.ack(event.timer)
            elif self._put_off(event):
                logger.warning("Timer %d will be published again: %s", event.timer, fault)
            else:
                logger.error("Timer %d moved to %s: %s", event.timer, self._settings.dead_letters,
                             fault)
        except duering.NotPendingError:
            pass  # revoked, or replaced by its own retry
        except duering.Error as error:
            logger.error("Timer %d comes again after its lease: %s", event.timer, error)

    def _put_off(self, event: duering.Event) -> bool:
        """False if the task has used its attempts. A dead letter has nowhere further to go."""
        if self._channel == self._settings.dead_letters and event.deliveries >= _ATTEMPTS:
            self._client.rearm(event.timer, after=_DELAY_MAX)
            return True
        return self._retrier.failed(event) is not None

    def _follow_revokes(self) -> None:
        """Revokes from other hosts and from `celery control` arrive as broadcasts to workers."""

        def on_command(command: dict[str, Any], message: Any) -> None:
            try:
                if command.get("method") == "revoke":
                    revoke(self._app, self._client, command["arguments"]["task_id"])
            except Exception:
                logger.exception("A revoke could not be applied")

        name = f"duering-relay.{os.getpid()}@{socket.gethostname()}"
        queue = self._app.control.mailbox.get_queue(name)
        while not self._stopping:
            try:
                with self._app.connection_for_read() as connection:
                    connection.ensure_connection(max_retries=0)
                    with connection.Consumer([queue], callbacks=[on_command], no_ack=True,
                                             accept=self._app.control.mailbox.accept):
                        logger.info("Following revokes")
                        while True:
                            connection.drain_events()
            except Exception as error:  # the main thread reports the broker's absence
                logger.debug("Not following revokes: %r", error)
                time.sleep(_PAUSE_S)
