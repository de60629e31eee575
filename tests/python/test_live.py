"""Threads, forks, signals and asyncio, against a real daemon."""

import asyncio
import os
import shutil
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone

import duering
import services
from duering import MILLISECOND, SECOND

PATIENCE = 30 * SECOND


class Live(unittest.TestCase):
    def setUp(self):
        self.stack = ExitStack()
        self.addCleanup(self.stack.close)
        self.daemon = services.start_daemon(self.stack, durable=True)
        self.threads = self.stack.enter_context(ThreadPoolExecutor(5))
        self.client = self.stack.enter_context(duering.Client("orders"))

    def sleeping_reader(self):
        waiting = self.threads.submit(self.client.wait)
        time.sleep(0.05)
        return waiting

    def test_a_timer_from_another_client_is_never_early(self):
        with duering.Client() as sender:
            sender.arm(after=30 * MILLISECOND, to="orders", payload=b"hello")
        [event] = self.client.wait(PATIENCE)
        self.assertGreaterEqual(time.monotonic_ns(), event.at)
        self.assertEqual(event.payload, b"hello")
        self.assertEqual(self.client.wait(MILLISECOND), [])
        self.assertLess(self.client.health().heartbeat_age_ns, PATIENCE)
        self.assertGreaterEqual(self.client.clock_status().max_error_ns, 0)

    def test_at_and_until_move_to_another_clock_together(self):
        at = datetime.now(timezone.utc) + timedelta(hours=1)
        for _ in range(20):
            info = self.client.lookup(self.client.arm(
                clock=duering.MONOTONIC, at=at, every=SECOND, until=at + timedelta(seconds=2)))
            self.assertEqual(info.until - info.at, 2 * SECOND)

    def test_arming_wakes_a_thread_that_waits_on_the_same_client(self):
        waiting = self.sleeping_reader()
        self.client.arm(after=MILLISECOND, tag=1)
        self.assertEqual(waiting.result(30)[0].tag, 1)

    def test_closing_wakes_it_too(self):
        waiting = self.sleeping_reader()
        self.client.close()
        self.assertRaisesRegex(ValueError, "closed", waiting.result, 30)
        duering.Client("orders").close()

    def test_threads_share_a_client_and_each_timer_has_one_outcome(self):
        def churn(first):
            timers = {tag: self.client.arm(after=tag % 50 * 20_000, tag=tag)
                      for tag in range(first, first + 5000)}
            return [tag for tag in timers if tag % 2 and self.client.cancel(timers[tag])]

        workers = [self.threads.submit(churn, n * 5000) for n in range(4)]
        outcomes = []
        while not all(worker.done() for worker in workers):
            outcomes += [event.tag for event in self.client.wait(MILLISECOND)]
        outcomes += [tag for worker in workers for tag in worker.result()]
        while len(outcomes) < 20000 and (events := self.client.wait(PATIENCE)):
            outcomes += [event.tag for event in events]
        self.assertEqual(sorted(outcomes), list(range(20000)))

    def test_a_forked_child_opens_its_own_client(self):
        self.client.fileno()
        if (child := os.fork()) == 0:
            try:
                self.assertRaises(duering.ForkedError, self.client.arm)
                self.assertRaises(duering.ForkedError, self.client.wait)
                self.client.close()
                duering.Client().arm(to="orders", tag=8)
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual(self.client.wait(PATIENCE)[0].tag, 8)

    def test_a_signal_handler_can_end_a_wait(self):
        self.addCleanup(signal.signal, signal.SIGALRM,
                        signal.signal(signal.SIGALRM, signal.default_int_handler))
        with self.assertRaises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            self.client.wait(PATIENCE)

    def test_a_dead_daemon_is_reported_and_timers_outlast_it(self):
        waiting = self.sleeping_reader()
        self.daemon.kill()
        self.assertRaises(duering.NoDaemonError, waiting.result, 30)
        self.assertRaises(duering.NoDaemonError, self.client.wait, MILLISECOND)
        self.assertRaises(duering.NoDaemonError, duering.Client)
        self.client.arm(after=50 * MILLISECOND, tag=3)
        self.daemon.start()
        self.assertEqual(self.client.wait(PATIENCE)[0].tag, 3)

    def test_asyncio_reads_while_other_tasks_run_and_survives_a_timeout(self):
        async def scenario():
            with self.assertRaises(asyncio.TimeoutError):
                await asyncio.wait_for(self.client.wait_async(), 0.02)
            reading = asyncio.ensure_future(anext(self.client))
            await asyncio.sleep(0.02)
            with self.assertRaises(RuntimeError):
                await self.client.wait_async()
            self.client.arm(after=2 * MILLISECOND, tag=4)
            return await asyncio.wait_for(reading, 30)

        self.assertEqual(asyncio.run(scenario()).tag, 4)

    def test_a_synced_timer_survives_the_loss_of_shared_memory(self):
        self.client.arm(after=3600 * SECOND, durable=True, key=1)
        self.client.sync(PATIENCE)
        self.client.arm(after=3600 * SECOND, durable=True, key=2)
        asyncio.run(asyncio.wait_for(self.client.sync_async(), 30))
        self.daemon.kill()
        shutil.rmtree(os.path.join(os.environ["DUERING_DIR"], "duering.test"))
        self.daemon.start()
        self.assertEqual({info.key for info in services.pending("orders")}, {1, 2})
