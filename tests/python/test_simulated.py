"""The whole interface, on the simulated clock."""

import ast
import asyncio
import gc
import sys
import unittest
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import duering
from duering import MILLISECOND, SECOND

NOON = datetime(2027, 3, 12, 12, tzinfo=timezone.utc)


class Simulated(unittest.TestCase):
    def setUp(self):
        self.sim = duering.Simulation(start=SECOND, utc=NOON)
        self.addCleanup(self.sim.close)
        self.client = self.sim.attach("orders")
        self.addCleanup(self.client.close)

    def tags(self):
        return [event.tag for event in self.client]

    def test_an_event_is_never_early_and_has_what_was_armed(self):
        timer = self.client.arm(after=timedelta(milliseconds=5), tag=2**64 - 1, payload=b"a\0b")
        self.assertEqual(self.client.wait(5 * MILLISECOND - 1), [])
        [event] = self.client.wait(1)
        self.assertEqual((event.timer, event.at, event.tag, event.payload),
                         (timer, SECOND + 5 * MILLISECOND, 2**64 - 1, b"a\0b"))
        self.assertFalse(self.client.cancel(timer))

    def test_payloads_outlast_later_polls(self):
        payloads = [bytes([n]) * (n * 7) for n in range(200)] + [b"x" * duering.PAYLOAD_MAX]
        for payload in payloads:
            self.client.arm(payload=memoryview(payload))
        events = []
        while batch := self.client.wait(SECOND, limit=1000):
            events += batch
        self.assertEqual([event.payload for event in events], payloads)

    def test_cancel_and_rearm(self):
        first, second, _ = (self.client.arm(after=n * SECOND, tag=n) for n in (1, 2, 3))
        self.assertTrue(self.client.cancel(first))
        self.client.rearm(second, at=NOON + timedelta(seconds=9))
        self.assertEqual(self.client.lookup(second).at, 10 * SECOND)
        self.assertEqual(self.tags(), [3, 2])
        self.assertIsNone(self.client.lookup(second))
        self.assertRaises(duering.NotPendingError, self.client.rearm, second, after=1)

    def test_a_datetime_follows_a_clock_step(self):
        at = (NOON + timedelta(minutes=1)).astimezone(ZoneInfo("Asia/Tokyo"))
        self.client.arm(after=30 * SECOND, tag=1)
        self.client.arm(at=at, tag=2)
        self.sim.step_clock(timedelta(minutes=2))
        [event] = self.client.wait()
        self.assertEqual((event.tag, event.clock), (2, duering.UTC))
        self.assertEqual(duering.to_datetime(event.at), at)

    def test_periods(self):
        self.client.arm(every=SECOND, until=NOON + timedelta(seconds=3))
        self.assertEqual([(event.occurrence, event.last) for event in self.client],
                         [(0, False), (1, False), (2, True)])

    def test_a_calendar_skips_holidays_and_follows_daylight_saving(self):
        opens = duering.Calendar("30 9 * * MON-FRI", "America/New_York", [date(2027, 3, 15)])
        expected = [datetime(2027, 3, 12, 14, 30, tzinfo=timezone.utc),
                    datetime(2027, 3, 16, 13, 30, tzinfo=timezone.utc)]
        self.assertEqual(opens.next(NOON), expected[0])
        self.client.arm(calendar=opens, count=2)
        self.assertEqual([duering.to_datetime(event.at) for event in self.client], expected)
        self.assertRaisesRegex(ValueError, "Nowhere", duering.Calendar, "* * * * *", "Nowhere")

    def test_keys(self):
        first = self.client.arm(after=SECOND, key=7)
        with self.assertRaises(duering.ExistsError) as caught:
            self.client.arm(after=SECOND, key=7)
        self.assertEqual(caught.exception.timer, first)
        second = self.client.arm(after=SECOND, key=7, replace=True)
        self.assertEqual(self.client.find_key(7, "orders"), second)
        self.assertTrue(self.client.cancel_key(7))
        self.assertFalse(self.client.cancel_key(7))
        self.assertIsNone(self.client.find_key(7))

    def test_groups_and_priorities(self):
        timers = [self.client.arm(after=SECOND, tag=n, group=n) for n in (1, 2, 3, 4, 5)]
        self.client.close_group(1)
        self.client.cancel_group(2)
        self.assertRaises(duering.GroupClosedError, self.client.arm, group=1)
        self.client.reopen_group(1)
        self.client.arm(after=2 * SECOND, tag=6, group=1)
        self.assertEqual(self.client.set_group_urgent(4, True), 1)
        self.client.set_urgent(timers[4], True)
        self.assertEqual(self.tags(), [4, 5, 3, 6])

    def test_channels_and_listing(self):
        self.assertRaises(duering.NoChannelError, self.client.arm, to="risk")
        risk = self.client.declare_channel("risk")
        self.assertEqual(self.client.channel_name(self.client.find_channel("risk")), "risk")
        self.client.arm(after=SECOND, to="risk", payload=b"p" * 99, ack=True)
        self.client.arm(after=SECOND)
        [info] = self.client.timers(risk)
        self.assertEqual((info.to, info.payload, info.ack, info.held),
                         (risk, b"p" * 99, True, False))
        self.assertEqual(len(list(self.client.timers())), 2)
        self.assertRaises(duering.BusyError, self.sim.attach, "orders")

    def test_a_handler_stops_the_next_event_and_an_exception_loses_none(self):
        timers = [self.client.arm(after=SECOND, tag=n) for n in range(4)]
        seen = []

        def handle(event):
            seen.append((event.tag, self.client.now()))
            if event.tag == 0:
                self.client.cancel(timers[1])
                self.client.arm(after=SECOND, tag=9)
            if event.tag == 2:
                raise KeyError

        self.assertRaises(KeyError, self.sim.run, 60 * SECOND, {self.client: handle})
        self.sim.run(60 * SECOND, {self.client: handle})
        self.assertEqual(seen, [(0, 2 * SECOND), (2, 2 * SECOND), (3, 2 * SECOND), (9, 3 * SECOND)])
        self.assertEqual(self.client.now(), 60 * SECOND)

    def test_asyncio_code_runs_unchanged(self):
        async def read():
            return [event.tag async for event in self.client]

        self.client.arm(after=timedelta(days=1), tag=5)
        self.assertEqual(asyncio.run(read()), [5])

    def test_two_asyncio_readers_see_one_order_of_time(self):
        seen = []

        async def read(client):
            async for event in client:
                seen.append((event.tag, client.now() - event.at))

        async def read_both():
            await asyncio.gather(read(self.client), read(risk))

        with self.sim.attach("risk") as risk:
            for n, to in enumerate(["risk", "risk", "orders", "risk", "orders", "orders"]):
                self.client.arm(after=(n + 1) * SECOND, tag=n, to=to)
            asyncio.run(read_both())
        self.assertEqual(seen, [(n, 0) for n in range(6)])

    def test_a_handler_may_close_its_client_or_the_simulation(self):
        with self.sim.attach("risk") as risk:
            for n, to in enumerate(["orders", "risk"] * 2):
                self.client.arm(after=(1 + n % 2) * SECOND, to=to)
            self.sim.run(60 * SECOND, {self.client: lambda _: self.client.close(),
                                       risk: lambda _: self.sim.close()})
            self.assertTrue(self.sim.closed and risk.closed)

    def test_a_client_in_a_cycle_is_collected(self):
        client = self.sim.attach("risk")
        client.retrier = duering.Retrier(client)
        del client
        gc.collect()
        self.sim.attach("risk").close()

    def test_retries_end_in_the_dead_letter_channel(self):
        with self.sim.attach("dead") as dead:
            retrier = duering.Retrier(self.client, min_delay=SECOND, max_attempts=3, jitter=0,
                                      dead_letter="dead", learn=True)
            self.client.arm(ack=True, payload=b"job")
            self.assertEqual([retrier.failed(self.client.wait()[0]) for _ in range(3)],
                             [SECOND, 2 * SECOND, None])
            self.assertEqual(dead.wait()[0].payload, b"job")
            timer = self.client.arm(ack=True)
            retrier.succeeded(self.client.wait()[0], kind=3)
            self.assertIsNone(self.client.lookup(timer))
        self.assertRaises(ValueError, duering.Retrier, self.client, factor=0.5)

    def test_bad_arguments_are_named_and_arm_nothing(self):
        for error, text, arguments in [
            (TypeError, "after must be a timedelta", {"after": 1.5}),
            (TypeError, "no parameter 'afetr'", {"afetr": 1}),
            (TypeError, "bytes-like", {"payload": "text"}),
            (TypeError, "Calendar", {"calendar": "* * * * *"}),
            (ValueError, "naive", {"at": datetime(2030, 1, 1)}),
            (ValueError, "null", {"to": "orders\0x"}),
            (ValueError, "count cannot be 0", {"every": SECOND, "count": 0}),
            (ValueError, "every cannot", {"every": timedelta(0)}),
            (ValueError, "until cannot", {"every": SECOND, "until": duering.to_datetime(0)}),
            (OverflowError, "tag", {"tag": -1}),
            (OverflowError, "after", {"after": timedelta.max}),
            (OverflowError, "at", {"at": NOON.replace(year=9999)}),
            (OverflowError, "channel", {"to": 2**32}),
            (duering.InvalidError, "payload", {"payload": bytes(duering.PAYLOAD_MAX + 1)}),
        ]:
            with self.subTest(text), self.assertRaisesRegex(error, text):
                self.client.arm(**arguments)
        self.assertRaises(TypeError, self.client.arm, 5)
        self.assertRaises(TypeError, self.client.rearm, 5)
        self.assertRaises(TypeError, self.client.rearm, 5, timer=5, after=1)
        self.assertRaises(ValueError, self.client.poll, 0)
        self.assertEqual(list(self.client.timers()), [])

    def test_use_after_close_is_an_error(self):
        client = self.client

        class Closes:
            def __bool__(self):
                client.close()
                return True

        other = self.sim.attach()
        self.assertRaisesRegex(ValueError, "closed", client.arm, urgent=Closes())
        self.assertRaisesRegex(ValueError, "closed", client.poll)
        self.sim.close()
        self.assertRaises(duering.DestroyedError, other.arm, to=1)
        self.assertRaisesRegex(ValueError, "closed", self.sim.attach)

    def test_nothing_leaks(self):
        def cycle():
            self.client.lookup(self.client.arm(payload=bytes(40), key=1, at=NOON))
            self.assertRaises(duering.ExistsError, self.client.arm, key=1)
            list(self.client.timers())
            self.client.wait()

        cycle()
        before = sys.getallocatedblocks()
        for _ in range(3000):
            cycle()
        self.assertLess(sys.getallocatedblocks() - before, 1000)

    def test_the_stubs_name_what_the_extension_has(self):
        stubs = ast.parse(Path(duering.__file__).with_name("_native.pyi").read_text())
        for node in stubs.body:
            if isinstance(node, ast.ClassDef) and not node.name.endswith("Error"):
                stated = {getattr(item, "name", None) or item.target.id for item in node.body}
                actual = vars(getattr(duering._native, node.name))
                self.assertEqual(stated - {"__new__"}, {n for n in actual if n[:2] != "__"})
