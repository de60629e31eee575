"""Timers in shared memory that outlive, cross and watch processes.

A duration is a timedelta or an int of nanoseconds. A time is an aware datetime, or an int of
nanoseconds on the timer's clock.
"""

from ._api import Calendar, Client, ClockStatus, Health, Simulation, to_datetime
from ._native import (
    MONOTONIC, NEVER, PAYLOAD_MAX, REASON_CLOSED, REASON_DEADLINE, REASON_DIED, TAI, UTC, VERSION,
    AccessError, BusyError, DestroyedError, Error, Event, ExistsError, ForkedError, FullError,
    GroupClosedError, InvalidError, JournalError, NoChannelError, NoDaemonError, NoStateError,
    NotPendingError, Retrier, TimedOutError, TimerInfo, TrippedError, VersionError,
)

__version__ = VERSION

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000

__all__ = [
    "Calendar", "Client", "ClockStatus", "Event", "Health", "Retrier", "Simulation", "TimerInfo",
    "to_datetime",
    "MICROSECOND", "MILLISECOND", "SECOND", "NEVER", "PAYLOAD_MAX", "MONOTONIC", "UTC", "TAI",
    "REASON_CLOSED", "REASON_DEADLINE", "REASON_DIED",
    "AccessError", "BusyError", "DestroyedError", "Error", "ExistsError", "ForkedError",
    "FullError", "GroupClosedError", "InvalidError", "JournalError", "NoChannelError",
    "NoDaemonError", "NoStateError", "NotPendingError", "TimedOutError", "TrippedError",
    "VersionError",
]
