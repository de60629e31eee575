"""One connection to the broker, on which the relay publishes without waiting for each confirm."""

from __future__ import annotations

import select
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import amqp

import duering

from .envelope import Envelope, Route, route_of
from .store import logger

CONFIRM_TIMEOUT_S = 30
WINDOW = 256  # unconfirmed tasks: the most that one crash can repeat
_SEND_BUFFER = 200_000  # the kernel doubles it, and calls it writable while a third is free
_ROUTES_MAX = 1024
_HARMLESS_MAX = 1 << 20


@dataclass(slots=True)
class _Flight:
    event: duering.Event
    sent_s: float
    route: Route | None = None
    fault: str | None = None


class Publisher:
    """Calls `settle` once for each published event: with None, or with why it failed."""

    def __init__(self, app: Any, settle: Callable[[duering.Event, str | None], None]) -> None:
        self._settle = settle
        self._flights: dict[int, _Flight] = {}  # by delivery tag, oldest first
        self._routes: dict[bytes, Route] = {}  # those declared on this connection
        self._last_tag = 0
        self._next: duering.Event | None = None  # goes once the flights are confirmed
        self._harmless: set[int] = set()  # timers whose last attempt failed without harm to others
        self._blocked = False
        self._connection = app.connection_for_write(heartbeat=0, transport_options={
            "read_timeout": CONFIRM_TIMEOUT_S, "write_timeout": CONFIRM_TIMEOUT_S,
            # py-amqp would give up on unread data after a second, and a blocked broker reads none.
            "socket_settings": {socket.TCP_USER_TIMEOUT: 0},  # type: ignore[attr-defined]
        })
        try:
            self._connection.ensure_connection(max_retries=0)
            self._amqp = self._connection.connection
            self._channel = self._connection.channel()
            self._channel.confirm_select()
        except BaseException:
            self._connection.collect()
            raise
        self._amqp.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        self._amqp.on_blocked, self._amqp.on_unblocked = self._on_blocked, self._on_unblocked
        self._channel.events["basic_ack"].add(self._on_ack)
        self._channel.events["basic_nack"].add(self._on_nack)
        self._channel.events["basic_return"].add(self._on_return)

    def fileno(self) -> int:
        return int(self._amqp.sock.fileno())

    @property
    def unconfirmed(self) -> int:
        return len(self._flights)

    @property
    def has_room(self) -> bool:
        """Whether publish() may be called. Only news from the broker makes room."""
        if self._blocked or self._next or len(self._flights) >= WINDOW:
            return False
        oldest = next(iter(self._flights.values()), None)
        return not oldest or (not self._is_suspect(oldest.event)
                              and bool(select.select([], [self], [], 0)[1]))

    def publish(self, event: duering.Event) -> None:
        """The event will be settled even if this raises: by close()."""
        if event.deliveries > 1 and self._is_in_flight(event):
            return
        if self._flights and (self._is_suspect(event)
                              or route_of(event.payload) not in self._routes):
            # Declaring waits for an answer, which a connection with flights may be blocked from.
            self._next = event
        else:
            self._send(event)

    def _is_suspect(self, event: duering.Event) -> bool:
        """A task that the broker refuses fails all in flight, so its repeat has to fly alone."""
        return event.deliveries > 1 and event.timer not in self._harmless

    def _is_in_flight(self, event: duering.Event) -> bool:
        """Its lease has run out while the broker was blocked."""
        return any(flight.event.timer == event.timer for flight in self._flights.values())

    def _send(self, event: duering.Event) -> None:
        self._flights[self._last_tag + 1] = flight = _Flight(event, time.monotonic())
        try:
            task = Envelope(event.payload)
            flight.route = self._routes.get(task.route) or self._declare(task.route)
        except (ValueError, TypeError, KeyError) as error:
            del self._flights[self._last_tag + 1]
            self._settle(event, str(error))
            return
        self._last_tag += 1
        # basic_publish would first read from the socket, which only makes the task later.
        mandatory, immediate = True, False
        self._channel.send_method(amqp.spec.Basic.Publish, "Bssbb",
                                  (0, *flight.route[:2], mandatory, immediate), task)

    def _declare(self, encoded: bytes) -> Route:
        """On a channel of its own, as the broker closes the one on which it refuses something."""
        route = Route.decode(encoded)
        channel = self._connection.channel()
        try:
            for entity in route.declare:
                entity(channel).declare()
            if route.exchange:
                channel.exchange_declare(route.exchange, "direct", passive=True)
        except (amqp.ChannelError, amqp.RecoverableChannelError) as error:
            raise ValueError(f"the broker refused its route: {error}") from error
        finally:
            if self._amqp.connected:
                channel.close()
        if len(self._routes) >= _ROUTES_MAX:
            self._routes.clear()
        self._routes[encoded] = route
        return route

    def read_confirms(self) -> None:
        try:
            while True:
                self._amqp.drain_events(timeout=0)
        except socket.timeout:
            pass
        if self._next and not self._flights and not self._blocked:
            event, self._next = self._next, None
            self._send(event)

    def check_progress(self) -> None:
        oldest = next(iter(self._flights.values()), None)
        if oldest and not self._blocked and time.monotonic() - oldest.sent_s > CONFIRM_TIMEOUT_S:
            raise TimeoutError(f"the broker has confirmed nothing for {CONFIRM_TIMEOUT_S} s")

    def _on_blocked(self, reason: str) -> None:
        """It keeps what it has been sent, so publishing that again would only repeat tasks."""
        logger.warning("The broker is short of memory or disk; tasks wait until it has recovered")
        self._blocked = True

    def _on_unblocked(self) -> None:
        logger.info("The broker has recovered")
        self._blocked = False
        for flight in self._flights.values():
            flight.sent_s = time.monotonic()

    def _on_ack(self, tag: int, multiple: bool, fault: str | None = None) -> None:
        for each in [t for t in self._flights if t <= tag] if multiple else [tag]:
            if flight := self._flights.pop(each, None):
                self._note_outcome(flight.event, fault or flight.fault)

    def _note_outcome(self, event: duering.Event, fault: str | None) -> None:
        if len(self._harmless) >= _HARMLESS_MAX:  # those that were revoked or given up stay in it
            self._harmless.clear()
        (self._harmless.add if fault else self._harmless.discard)(event.timer)
        self._settle(event, fault)

    def _on_nack(self, tag: int, multiple: bool) -> None:
        self._on_ack(tag, multiple, "the broker rejected it")

    def _on_return(self, error: Exception, exchange: str, routing_key: str, message: Any) -> None:
        """A return comes before its confirm, and carries no delivery tag."""
        self._routes = {encoded: route for encoded, route in self._routes.items()
                        if route[:2] != (exchange, routing_key)}  # its queue may have been deleted
        for flight in self._flights.values():
            if flight.route and flight.route[:2] == (exchange, routing_key):
                flight.fault = f"no queue is bound to {exchange!r} by {routing_key!r}"

    def close(self, fault: str) -> None:
        self._connection.collect()
        while self._flights:
            self._settle(self._flights.pop(next(iter(self._flights))).event, fault)
        if self._next:
            self._settle(self._next, fault)
