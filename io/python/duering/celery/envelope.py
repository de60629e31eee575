"""A task as a timer's payload: its route, then its AMQP properties and body, ready for the wire.

All encoding is done when the task is scheduled, so that little is left to do once it is due.
"""

from __future__ import annotations

import hashlib
import json
import struct
from typing import Any, NamedTuple

import amqp
import kombu

_PREFIX = struct.Struct("<BII")  # the format, and the sizes of the route and of the properties
_SHADOW_FORMAT = 0
_TASK_FORMAT = 1
_KINDS = {"Queue": kombu.Queue, "Exchange": kombu.Exchange, "binding": kombu.binding}


def key_of(task_id: str) -> int:
    """The key of a task's timer."""
    digest = hashlib.blake2b(str(task_id).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") or 1


def shadow_of(payload: bytes) -> bytes:
    """What stands in for a task in shadow mode: as large, for the audit, but empty."""
    return bytes([_SHADOW_FORMAT]) * len(payload)


def is_shadow(payload: bytes) -> bool:
    return payload[:1] == bytes([_SHADOW_FORMAT])


def _describe(value: Any) -> Any:
    if isinstance(value, (set, frozenset)):
        return list(value)
    kind = next((name for name, base in _KINDS.items() if isinstance(value, base)), None)
    if not kind:
        raise TypeError(f"a route cannot hold a {type(value).__name__}")
    attributes = {name: item for name, item in value.as_dict().items() if item is not None}
    return {"kombu": kind, **attributes}


def _rebuild(attributes: dict[str, Any]) -> Any:
    return _KINDS[attributes.pop("kombu")](**attributes) if "kombu" in attributes else attributes


class Route(NamedTuple):
    exchange: str
    routing_key: str
    declare: list[Any]  # the queues and exchanges that Celery would have declared

    def encode(self) -> bytes:
        return json.dumps(self, default=_describe, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, data: bytes) -> Route:
        return cls(*json.loads(data, object_hook=_rebuild))


def route_of(payload: bytes) -> bytes:
    """The encoded route; empty if the payload is no task."""
    if len(payload) < _PREFIX.size or payload[0] != _TASK_FORMAT:
        return b""
    return payload[_PREFIX.size:_PREFIX.size + _PREFIX.unpack_from(payload)[1]]


class Envelope:
    """To py-amqp this is a Message, whose properties are serialised already."""

    properties: dict[str, Any] = {}

    def __init__(self, payload: bytes) -> None:
        self.route = route_of(payload)
        if not self.route:
            raise ValueError("the payload is not a Celery task")
        _, route_size, properties_size = _PREFIX.unpack_from(payload)
        route_end = _PREFIX.size + route_size
        self._serialised = payload[route_end:route_end + properties_size]
        self.body = payload[route_end + properties_size:]

    def _serialize_properties(self) -> bytes:
        return self._serialised

    def read_properties(self) -> dict[str, Any]:
        message = amqp.Message()
        message._load_properties(message.CLASS_ID, self._serialised, 0)
        return dict(message.properties)


class _Recorder:
    """A kombu channel that keeps the message instead of sending it."""

    def prepare_message(self, body: str | bytes, priority: int | None, content_type: str,
                        content_encoding: str, headers: dict[str, Any],
                        properties: dict[str, Any]) -> Any:
        data = body.encode(content_encoding or "utf-8") if isinstance(body, str) else body
        return amqp.Message(data, priority=priority, content_type=content_type,
                            content_encoding=content_encoding, application_headers=headers,
                            **properties)

    def basic_publish(self, message: Any, exchange: str, routing_key: str, **flags: Any) -> Any:
        return message, exchange, routing_key


def pack(body: Any, options: dict[str, Any]) -> bytes:
    """The payload for what Producer.publish(body, **options) would send, but without its eta."""
    headers = dict(options["headers"], eta=None, duering_eta=options["headers"]["eta"])
    changes: dict[str, Any] = {"headers": headers, "retry": False, "declare": None}
    if headers.get("expires"):
        # This time to live would start only at the relay. The worker enforces the header.
        changes["expiration"] = None
    producer = kombu.Producer(_Recorder(), auto_declare=False)
    message, exchange, routing_key = producer.publish(body, **{**options, **changes})
    route = Route(exchange, routing_key, list(options.get("declare") or ())).encode()
    properties = message._serialize_properties()
    prefix = _PREFIX.pack(_TASK_FORMAT, len(route), len(properties))
    return b"".join((prefix, route, properties, message.body))
