"""What the native types gain in Python: context managers, iterators, handlers and asyncio."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta, timezone
from functools import cached_property
from typing import NamedTuple

from . import _native
from ._native import NEVER, Event, TimerInfo

Handler = Callable[[Event], object]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_SYNC_PAUSE_S = 0.001
_AWAITED = "another task is already waiting on this client"


def to_datetime(utc_ns: int) -> datetime:
    """A time on the UTC clock as an aware datetime, rounded down to the microsecond."""
    return _EPOCH + timedelta(microseconds=utc_ns // 1000)


class Health(NamedTuple):
    heartbeat_age_ns: int
    backlog: int


class ClockStatus(NamedTuple):
    synchronised: bool
    estimated_error_ns: int
    max_error_ns: int
    tai_offset_s: int


class Client(_native.Client):
    """An attachment to an instance: it arms timers, and reads at most one channel.

    Threads may share a client. In a forked child its calls raise ForkedError: open another there.
    """

    _awaited = False

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        """Events for ever, each claimed only when the loop asks for it."""
        while True:
            events = self.wait(None, 1)
            if not events:  # a simulation with nothing left to fire
                return
            yield events[0]

    def __aiter__(self) -> AsyncIterator[Event]:
        return self

    async def __anext__(self) -> Event:
        events = await self.wait_async(1)
        if not events:
            raise StopAsyncIteration
        return events[0]

    def dispatch(self, handler: Handler, limit: int = 64) -> int:
        """Claim each due event just before its handler runs, so that a cancel stops the next."""
        for count in range(limit):
            events = [] if count and self.closed else self.poll(1)  # a handler may close it
            if not events:
                return count
            handler(events[0])
        return limit

    async def wait_async(self, limit: int = 64) -> list[Event]:
        """wait() for asyncio, in one task at a time. Cancelling it loses no event."""
        import asyncio  # slow to import, and loaded already by whoever gets here

        if isinstance(self.simulation, Simulation):
            return await self.simulation._wait_for(self, limit)
        await asyncio.sleep(0)  # a backlog must not starve other tasks
        if self._awaited:
            raise RuntimeError(_AWAITED)
        events = self.poll(limit)
        if events:
            return events
        loop, descriptor, readable = asyncio.get_running_loop(), self.fileno(), asyncio.Event()
        loop.add_reader(descriptor, readable.set)
        self._awaited = True
        try:
            while not events:
                readable.clear()
                await (readable.wait() if self.before_sleep() else asyncio.sleep(0))
                events = self.poll(limit)
            return events
        finally:
            self._awaited = False
            loop.remove_reader(descriptor)

    async def sync_async(self) -> None:
        """sync() for asyncio."""
        import asyncio

        ticket = self.sync_start()
        while not self.sync_poll(ticket):
            await asyncio.sleep(_SYNC_PAUSE_S)

    def timers(self, channel: int | str | None = None) -> Iterator[TimerInfo]:
        """The pending and held timers of a channel (0: this client's own), or of all."""
        only = () if channel is None else (channel,)
        cursor = 0
        while found := self._list_from(cursor, *only):
            info, cursor = found
            yield info

    def health(self) -> Health:
        """The age of the daemon's heartbeat, and this channel's backlog."""
        return Health(*self._health())

    def clock_status(self) -> ClockStatus:
        """What the kernel believes about its wall clock."""
        return ClockStatus(*self._clock_status())


class Calendar(_native.Calendar):
    """A cron schedule in an IANA zone, with local dates on which nothing fires."""

    def __new__(cls, cron: str, zone: str, holidays: Iterable[date | str] | str = ()) -> Calendar:
        dates = holidays if isinstance(holidays, str) else ",".join(map(str, holidays))
        return super().__new__(cls, cron, zone, dates or None)

    def next(self, after: datetime | int) -> datetime | None:
        """The first firing later than a time, or None."""
        utc_ns = self.next_ns(after)
        return None if utc_ns == NEVER else to_datetime(utc_ns)


class Simulation(_native.Simulation):
    """A private instance on a simulated clock, with the same engine and the same Client."""

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def attach(self, channel: str | None = None) -> Client:
        """A client whose wait() moves the clock instead of sleeping."""
        return Client(channel, simulation=self)

    def run(self, until: int | timedelta, handlers: Mapping[Client, Handler]) -> None:
        """Move the clock to `until`, stopping at each deadline to run the client's handler."""
        stopped = True
        while stopped and not self.closed:
            stopped = self.advance(until)
            while sum(client.dispatch(handler) for client, handler in handlers.items()
                      if not client.closed):
                pass

    @cached_property
    def _waiters(self) -> dict[Client, bool]:
        """The clients that tasks await, and whether each has found nothing at the present time."""
        return {}

    async def _wait_for(self, client: Client, limit: int) -> list[Event]:
        """The clock moves only when no waiting task has anything to read."""
        import asyncio

        waiters = self._waiters
        if client in waiters:
            raise RuntimeError(_AWAITED)
        waiters[client] = False
        try:
            await asyncio.sleep(0)
            while not (events := client.poll(limit)):
                waiters[client] = True
                if all(waiters.values()):
                    if not self.advance(NEVER):
                        break
                    waiters.update(dict.fromkeys(waiters, False))
                await asyncio.sleep(0)
            return events
        finally:
            del waiters[client]
