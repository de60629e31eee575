"""The duering_* settings of a Celery app."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from celery.exceptions import ImproperlyConfigured

import duering

MODES = ("off", "shadow", "on")


@dataclass(frozen=True)
class Settings:
    mode: str = "on"
    queues: Mapping[str, str] = field(default_factory=dict)
    instance: str | None = None
    channel: str = "celery"
    sync: bool = True
    sync_timeout: float = 2.0

    def __post_init__(self) -> None:
        for mode in (self.mode, *self.queues.values()):
            if mode not in MODES:
                raise ImproperlyConfigured(f"a duering mode is off, shadow or on, not {mode!r}")
        if not isinstance(self.sync, bool):
            raise ImproperlyConfigured(f"duering_sync is True or False, not {self.sync!r}")
        if not (isinstance(self.sync_timeout, (int, float)) and 0.001 <= self.sync_timeout <= 3600):
            raise ImproperlyConfigured("duering_sync_timeout is a number of seconds from 0.001 to "
                                       f"3600, not {self.sync_timeout!r}")

    @classmethod
    def of(cls, app: Any) -> Settings:
        given = {item.name: app.conf.get(f"duering_{item.name}") for item in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def mode_of(self, queue: str | None) -> str:
        return self.queues.get(queue or "", self.mode)

    @property
    def holds_tasks(self) -> bool:
        return "on" in (self.mode, *self.queues.values())

    @property
    def sync_timeout_ns(self) -> int:
        return int(self.sync_timeout * duering.SECOND)

    @property
    def dead_letters(self) -> str:
        return f"{self.channel}.dead"
