"""Where a message is going: to which broker, and to which of the app's queues."""

from __future__ import annotations

import re
from typing import Any

Broker = tuple[str, int, str]

_WILDCARDS = {"*": r"\.[^.]*", "#": r"(\.[^.]*)*"}


def broker_of(connection: Any) -> Broker:
    """The same before and after connecting, when kombu fills in the defaults."""
    host = connection.hostname or "localhost"
    port = connection.port or connection.transport.default_connection_params["port"]
    return "127.0.0.1" if host == "localhost" else host, port, connection.virtual_host or "/"


def brokers_of(app: Any) -> set[Broker]:
    """Those that the relay may publish to: the app's, and its failovers."""
    with app.connection_for_write() as main:
        brokers = {broker_of(main)}
        for url in main.alt * 2:  # a switch keeps what its URL leaves out, even round the list
            main.switch(url)
            brokers.add(broker_of(main))
        return brokers


def _matches(binding: Any, exchange: str | None, routing_key: str) -> bool:
    if not binding.exchange or binding.exchange.name != exchange:
        return False
    if binding.exchange.type == "topic":
        words = (binding.routing_key or "").split(".")
        pattern = "".join(_WILDCARDS.get(word) or re.escape(f".{word}") for word in words)
        return bool(re.fullmatch(pattern, f".{routing_key}"))
    return bool(binding.exchange.type == "fanout" or binding.routing_key == routing_key)


def queue_name(amqp: Any, options: dict[str, Any]) -> str:
    """A retry through a named exchange gives that and a routing key, beside the default queue."""
    exchange = getattr(options.get("exchange"), "name", options.get("exchange"))
    routing_key = options.get("routing_key") or ""
    given = options.get("queue") or amqp.default_queue
    given = amqp.queues[given] if isinstance(given, str) else given
    bound = (queue for queue in (given, *amqp.queues.values()) if exchange
             for binding in (queue, *queue.bindings) if _matches(binding, exchange, routing_key))
    return str(next(bound, given).name)
