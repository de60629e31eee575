"""duering.celery with a real RabbitMQ, worker, relay and daemon."""

import importlib
import json
import os
import signal
import subprocess
import sys
import time
import unittest
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest import mock

import celery
from celery.exceptions import ImproperlyConfigured, SoftTimeLimitExceeded
from kombu import Exchange, Queue, binding

import duering
import services
from duering.celery import Celery, routing
from services import Service, pending, wait_until

HERE = Path(__file__).resolve().parent
RELAY = [sys.executable, "-m", "duering.celery", "--app", "tasks"]


class Stack(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.stack = ExitStack()
        cls.addClassCleanup(cls.stack.close)
        cls.home = services.scratch(cls.stack)
        (cls.home / "results").mkdir()
        (cls.home / "runs").touch()
        cls.daemon = services.start_daemon(cls.stack, durable=True)
        cls.broker = services.start_broker(cls.stack)
        os.environ.update(TEST_HOME=str(cls.home), TEST_BROKER=cls.broker.url)
        cls.tasks = importlib.import_module("tasks")
        cls.app, cls.note = cls.tasks.app, cls.tasks.note
        cls.stack.callback(cls.app.close)
        cls.worker = cls.stack.enter_context(Service(
            [sys.executable, "-m", "celery", "-A", "tasks", "worker", "-c", 2, "-l", "info",
             "--without-mingle", "--without-gossip"], cls.home / "worker.log", " ready."))
        cls.relay = cls.stack.enter_context(Service(RELAY, cls.home / "relay.log", "Relaying"))

    def setUp(self):
        for service in (self.daemon, self.broker, self.relay):
            if not service.running:
                service.start()
        wait_until(lambda: not pending("celery"), "the last test's timers")

    def runs(self, result=None):
        lines = (self.home / "runs").read_text().split("\n")[:-1]
        return [run for run in map(json.loads, lines) if not result or run["id"] == result.id]

    def first_run(self, result):
        return wait_until(lambda: self.runs(result), f"task {result.id}")[0]

    def settle(self):
        """Returns once everything that was due has gone through the worker."""
        wait_until(lambda: not pending("celery"), "the relay")
        self.first_run(self.note.delay())

    def send_many(self, label, count=100, first_s=0.3):
        return {self.note.apply_async((label, n), countdown=first_s + n / count).id: [label, n]
                for n in range(count)}

    def assert_none_lost(self, sent):
        wait_until(lambda: sent.keys() <= {run["id"] for run in self.runs()}, "every task")
        self.settle()
        for run in self.runs():
            if run["args"] in sent.values():
                self.assertEqual(sent.get(run["id"]), run["args"], "a repeat changed its id")

    def depth(self, queue):
        with self.app.connection_for_write() as connection:
            return queue(connection.default_channel).queue_declare().message_count

    def test_the_broker_sees_a_task_only_when_it_is_due(self):
        idle = Queue("idle", Exchange("idle"), "idle")
        result = self.note.apply_async(countdown=3600, queue=idle)
        [timer] = pending("celery")
        self.assertTrue(timer.durable and timer.ack)
        self.assertEqual(self.depth(idle), 0)
        with duering.Client() as client:
            client.rearm(timer.timer, after=0)
        wait_until(lambda: self.depth(idle) == 1, f"task {result.id}")

    def test_id_arguments_headers_and_routing_are_preserved(self):
        eta = datetime.now(timezone(timedelta(hours=9))) + timedelta(seconds=0.5)
        result = self.note.apply_async(
            (1, "é\n"), {"x": [None]}, eta=eta, task_id="order-1", queue="fills", priority=3,
            headers={"desk": "rates"}, compression="zlib", expires=600)
        run = self.first_run(result)
        self.assertGreaterEqual(run["time"], eta.timestamp())
        self.assertEqual((run["id"], run["args"], run["kwargs"], run["desk"], run["eta"]),
                         ("order-1", [1, "é\n"], {"x": [None]}, "rates", None))
        self.assertEqual([run["route"][name] for name in ("exchange", "routing_key", "priority")],
                         ["market", "fill.eu", 3])
        self.assertEqual(result.get(60, interval=0.02), "done")

    def test_callbacks_errbacks_and_chains_run(self):
        self.note.apply_async(countdown=0.3, link=self.note.si().set(task_id="link"))
        self.tasks.fail.apply_async(countdown=0.3, link_error=self.note.si().set(task_id="error"))
        chain = (self.note.si().set(countdown=0.3) | self.note.s().set(countdown=0.3)).delay()
        self.assertEqual(self.first_run(chain)["args"], ["done"])
        self.first_run(self.app.AsyncResult("link"))
        wait_until(lambda: any(run["id"] in ("error", None) for run in self.runs()), "the errback")

    def test_a_task_that_expires_while_it_waits_is_revoked(self):
        result = self.note.apply_async(countdown=0.6, expires=0.3)
        wait_until(lambda: result.state == "REVOKED", "its expiry")
        self.assertEqual(self.runs(result), [])

    def test_retries_in_forked_workers_wait_in_duering(self):
        result = self.note.apply_async(kwargs={"retries": 3}, queue="fills")
        result.get(60, interval=0.02)
        runs = self.runs(result)
        self.assertEqual([(run["retries"], run["route"]["routing_key"]) for run in runs],
                         [(n, "fill.eu") for n in range(4)])
        self.assertGreaterEqual(runs[-1]["time"] - runs[0]["time"], 0.6)
        self.assertEqual([run["eta"] for run in runs], [None] * 4)

    def test_revoking_cancels_the_timer(self):
        result = self.note.apply_async(countdown=3600)
        result.revoke()
        self.assertEqual((pending("celery"), result.state), ([], "REVOKED"))

    def test_a_revoke_from_an_app_without_duering_reaches_the_relay(self):
        self.relay.kill()
        self.relay.start().wait_for("Following revokes")
        result = self.note.apply_async(countdown=3600)
        with celery.Celery(broker=self.broker.url, set_as_current=False) as elsewhere:
            elsewhere.control.revoke(result.id)
        wait_until(lambda: result.state == "REVOKED", "the revoke")
        self.assertEqual(pending("celery"), [])

    def test_off_and_shadow_leave_the_waiting_to_celery(self):
        self.relay.kill()
        off = self.note.apply_async(countdown=0.5, queue="plain")
        self.assertEqual(pending("celery"), [])
        shadow = self.note.apply_async(("secret",), countdown=0.5, queue="shadowed")
        [timer] = pending("celery")
        self.assertNotIn(b"secret", timer.payload)
        self.assertTrue(self.first_run(off)["eta"] and self.first_run(shadow)["eta"])
        self.relay.start()
        self.settle()
        self.assertEqual(len(self.runs(shadow)), 1)

    def test_rolling_back_loses_nothing(self):
        sent = self.send_many("before", 10, first_s=1)
        self.app.conf.duering_mode = "off"
        self.addCleanup(setattr, self.app.conf, "duering_mode", "on")
        self.assertTrue(self.first_run(self.note.apply_async(countdown=0.3))["eta"])
        self.assert_none_lost(sent)

    def test_a_bad_setting_is_an_error(self):
        for name, value in [("mode", "On"), ("sync", "no"), ("sync_timeout", "2"),
                            ("sync_timeout", float("inf"))]:
            with Celery(broker=self.broker.url, set_as_current=False) as app:
                app.conf[f"duering_{name}"] = value
                self.assertRaisesRegex(ImproperlyConfigured, name, app.send_task, "x", countdown=1)

    def assert_falls_back(self, cause, *args, **options):
        with self.assertLogs("duering.celery", "WARNING") as logs:
            result = self.note.apply_async(args, countdown=1, **options)
        self.assertIn(cause, logs.output[0])
        self.assertTrue(self.first_run(result)["eta"])
        return result

    def test_a_large_task_falls_back(self):
        self.assert_falls_back("over 65536", "x" * 70000)

    def test_the_old_protocol_falls_back(self):
        with Celery(broker=self.broker.url, set_as_current=False) as old:
            old.conf.task_protocol = 1
            with self.assertLogs("duering.celery", "WARNING"):
                result = old.send_task("tasks.note", countdown=0.2)
        self.first_run(result)

    def test_a_second_task_with_the_same_id_falls_back(self):
        first = self.note.apply_async(countdown=3600)
        self.assert_falls_back("key", task_id=first.id)
        first.revoke()

    def test_a_task_falls_back_once_if_its_sync_fails(self):
        self.note.apply_async(countdown=0.1)
        with mock.patch("duering.Client.sync", side_effect=duering.JournalError("disk")):
            result = self.assert_falls_back("disk")
        self.settle()
        self.assertEqual(len(self.runs(result)), 1)

    def test_an_interrupted_sync_sends_nothing(self):
        with mock.patch("duering.Client.sync", side_effect=SoftTimeLimitExceeded):
            self.assertRaises(SoftTimeLimitExceeded, self.note.apply_async, countdown=3600)
        self.assertEqual(pending("celery"), [])

    def test_a_task_for_another_broker_falls_back(self):
        alias = self.broker.url.replace("127.0.0.1", "localhost")
        with self.app.connection_for_write(alias) as same:
            result = self.note.apply_async(countdown=0.3, connection=same)
        self.assertIsNone(self.first_run(result)["eta"])
        with Celery(broker=f"{self.broker.url}other", set_as_current=False) as other, \
                self.app.connection_for_write() as connection, \
                self.assertLogs("duering.celery", "WARNING") as logs:
            result = other.send_task("tasks.note", countdown=0.3, connection=connection)
        self.assertIn("own broker", logs.output[0])
        self.assertTrue(self.first_run(result)["eta"])

    def test_a_failover_is_still_the_apps_broker(self):
        with Celery(broker="amqp://a:5673/v;amqp://b", set_as_current=False) as app, \
                app.connection_for_write() as connection:  # which never connects
            connection.switch("amqp://b")
            self.assertIn(routing.broker_of(connection), routing.brokers_of(app))

    def test_a_hung_daemon_is_not_asked_by_every_task(self):
        self.daemon.signal(signal.SIGSTOP)
        self.addCleanup(self.daemon.signal, signal.SIGCONT)
        with Celery(broker=self.broker.url, set_as_current=False) as app, \
                self.assertLogs("duering.celery", "WARNING") as logs:
            app.conf.duering_sync_timeout = 0.5
            with mock.patch("duering.celery.store._REST_FACTOR", 1000):
                results = [app.send_task("tasks.note", countdown=0.1) for _ in range(2)]
        self.assertIn("does not answer", logs.output[0])
        self.assertIn("a moment ago", logs.output[1])
        self.assertTrue(all(self.first_run(result)["eta"] for result in results))

    def test_a_mode_follows_the_bindings_of_its_queue(self):
        topic, fanout = Exchange("t", "topic"), Exchange("f", "fanout")
        with Celery(set_as_current=False) as app:
            app.conf.task_queues = [Queue("one", topic, "a.*"), Queue("all", fanout),
                                    Queue("many", [binding(topic, "b.#")])]
            for exchange, key, name in [("t", "a.x", "one"), ("t", "a.x.y", "celery"),
                                        ("t", "b", "many"), ("t", "b.x.y", "many"),
                                        ("f", "any", "all")]:
                options = {"exchange": exchange, "routing_key": key}
                self.assertEqual(routing.queue_name(app.amqp, options), name, options)

    def test_a_subclass_of_queue_is_declared_and_reached(self):
        class Desk(Queue):
            pass

        desk = Desk("desk", Exchange("desk"), "desk")
        self.note.apply_async(countdown=0.1, queue=desk)
        self.settle()
        self.assertEqual(self.depth(desk), 1)

    def test_a_refused_task_repeats_its_neighbours_once_at_most(self):
        self.relay.kill()
        refused, sent = [], {}
        for n in range(3):
            sent |= self.send_many(f"beside {n}", 10, first_s=-1)
            refused.append(self.note.apply_async(countdown=-0.5, user_id="nobody"))
        self.relay.start().wait_for("user_id")
        wait_until(lambda: [t.deliveries >= 5 for t in pending("celery")] == [True] * 3, "repeats")
        self.app.control.revoke([result.id for result in refused])
        self.assert_none_lost(sent)
        self.assertLessEqual(max(Counter(r["id"] for r in self.runs() if r["id"] in sent).values()),
                             2)

    def test_a_memory_alarm_delays_tasks_and_repeats_none(self):
        self.relay.kill()
        sent = {self.note.apply_async(("alarm", n), {"x": "x" * 30000}, countdown=0.01).id:
                ["alarm", n] for n in range(60)}
        self.broker.control("set_vm_memory_high_watermark", 0)
        try:
            self.relay.start().wait_for("short of memory")
            with duering.Client() as client:  # as when their leases run out
                for timer in pending("celery"):
                    with suppress(duering.NotPendingError):
                        client.rearm(timer.timer, after=0)
            time.sleep(1.5)  # past py-amqp's own limit on unread data
        finally:
            self.broker.control("set_vm_memory_high_watermark", 0.4)
        self.assert_none_lost(sent)
        self.assertEqual(len([run for run in self.runs() if run["id"] in sent]), len(sent))

    def test_a_task_that_the_broker_refuses_waits_and_delays_no_other(self):
        late = Queue("celery", Exchange("late", "topic"), "late")
        result = self.note.apply_async(countdown=0.2, exchange="late", routing_key="late",
                                       exchange_type="topic", declare=[])
        self.relay.wait_for("refused its route")
        self.first_run(self.note.apply_async(countdown=0.1))
        with self.app.connection_for_write() as connection:
            late.exchange(connection.default_channel).declare()
            self.relay.wait_for("no queue is bound")
            late(connection.default_channel).declare()
        self.first_run(result)

    def test_dead_letters_can_be_published(self):
        result = self.note.apply_async(countdown=3600)
        [timer] = pending("celery")
        with duering.Client() as client:
            client.cancel(timer.timer)
            client.arm(to="celery.dead", payload=timer.payload, ack=True)
        with Service([*RELAY, "--dead-letters"], self.home / "dead.log", "Relaying"):
            self.first_run(result)
            wait_until(lambda: not pending("celery.dead"), "its acknowledgement")

    def test_revoking_reaches_a_dead_letter(self):
        self.relay.kill()
        result = self.note.apply_async(countdown=0.01)
        with duering.Client("celery") as client:
            retrier = duering.Retrier(client, max_attempts=1,
                                      dead_letter=client.declare_channel("celery.dead"))
            self.assertIsNone(retrier.failed(client.wait()[0]))
        result.revoke()
        self.assertEqual((pending("celery.dead"), result.state), ([], "REVOKED"))

    def test_a_payload_that_is_no_task_is_kept_and_reported(self):
        with duering.Client() as client:
            timer = client.arm(to="celery", payload=b"stray", ack=True)
            self.relay.wait_for("not a Celery task")
            self.first_run(self.note.apply_async(countdown=0.1))
            self.assertTrue(client.cancel(timer))

    def test_a_second_relay_is_refused_and_the_first_stops_cleanly(self):
        second = Service(RELAY, self.home / "second.log", "duering-relay: ").start()
        self.assertEqual(second.process.wait(30), 1)
        self.relay.signal(signal.SIGTERM)
        self.assertEqual(self.relay.process.wait(30), 0)

    def test_killing_the_relay_at_each_step(self):
        for step in ("claimed", "published", "confirmed"):
            self.relay.kill()
            command = [sys.executable, HERE / "dying_relay.py", "--app", "tasks"]
            with self.subTest(step), Service(command, self.home / "dying.log", "Relaying",
                                             DIE_AT=step) as dying:
                sent = self.send_many(step, 10)
                self.assertEqual(dying.process.wait(60), -signal.SIGKILL)
                self.relay.start()
                self.assert_none_lost(sent)
                if step == "confirmed":
                    wait_until(lambda: len([r for r in self.runs() if r["id"] in sent]) > len(sent),
                               "the confirmed task's repeat")

    def test_killing_the_broker_with_tasks_unconfirmed(self):
        self.first_run(self.note.apply_async(countdown=0.1))
        self.broker.signal(signal.SIGSTOP)
        try:
            sent = self.send_many("broker")
            wait_until(lambda: any(timer.held for timer in pending("celery")), "a publication")
        finally:
            self.broker.kill()
        sent |= self.send_many("no broker", 10)
        self.broker.start()
        self.assert_none_lost(sent)

    def test_killing_the_daemon(self):
        sent = self.send_many("daemon")
        self.first_run(self.app.AsyncResult(next(iter(sent))))
        self.daemon.kill()
        self.assert_falls_back("daemon")
        self.daemon.start()
        self.assert_none_lost(sent)

    def test_losing_shared_memory_as_in_a_reboot(self):
        self.relay.kill()
        sent = self.send_many("reboot", 20)
        self.daemon.kill()
        subprocess.run([services.PROGRAM, "destroy", "--force"], check=True,
                       capture_output=True)
        self.daemon.start()
        self.relay.start()
        self.assert_none_lost(sent)
        self.assertIsNone(self.first_run(self.note.apply_async(countdown=0.5))["eta"])
