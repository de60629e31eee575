"""Processes for tests and benchmarks: each on loopback, in its own directory, ended afterwards."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import duering

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DUERING_PROGRAM", str(ROOT / "build/duering"))


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return result


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Service:
    """A command in its own process group. It is ready once its log has the given text."""

    def __init__(self, command, log, ready, **environment):
        self.command, self.log, self.ready = list(map(str, command)), Path(log), ready
        self.environment = {name: str(value) for name, value in environment.items()}
        self.process = None

    def launch(self, **environment):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *self.command], cwd=self.log.parent,
                env={**os.environ, **self.environment, **environment}, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def start(self, **environment):
        self.launch(**environment)
        try:
            self.wait_for(self.ready)
        except BaseException:
            self.kill()
            raise
        return self

    def wait_for(self, text):
        def seen():
            ended = self.process.poll() is not None
            log = self.log.read_text(errors="replace")
            if ended and text not in log:
                raise RuntimeError(f"{self.command[0]} ended:\n{log}")
            return text in log

        wait_until(seen, f"{text!r} from {self.command[0]}")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        if self.running:
            self.signal(signal.SIGKILL)
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()


def scratch(stack, parent=None):
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="duering-", dir=parent)))


def start_daemon(stack, timers=65536, durable=False):
    """Makes a new instance the default of this process and its children."""
    os.environ.update(DUERING_DIR=str(scratch(stack, "/dev/shm")), DUERING_NAME="test")
    directory = scratch(stack)
    state = ["--state-dir", directory / "state"] if durable else []
    command = [PROGRAM, "serve", "--timers", timers, "--hugepages", "off", *state]
    return stack.enter_context(Service(command, directory / "daemon.log", "serving"))


def pending(channel):
    with duering.Client(inspect=True) as client:
        try:
            return list(client.timers(channel))
        except duering.NoChannelError:
            return []


def start_broker(stack):
    """Debian's RabbitMQ, with a port mapper of its own. Its address is in `url`."""
    home = scratch(stack)
    port, node_port, mapper_port = free_ports(3)
    stack.enter_context(Service(["epmd", "-d", "-address", "127.0.0.1", "-port", mapper_port],
                                home / "epmd.log", "epmd running"))
    (home / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{port}\n")
    (home / "plugins").write_text("[].\n")
    broker = Service(
        ["/usr/lib/rabbitmq/bin/rabbitmq-server", "-noinput"], home / "broker.log",
        "Server startup complete", HOME=home, ERL_EPMD_PORT=mapper_port,
        ERL_EPMD_ADDRESS="127.0.0.1",
        ERL_AFLAGS="-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        RABBITMQ_ALLOW_INPUT=1,  # the script then becomes the server, instead of its parent
        RABBITMQ_NODENAME="duering@localhost", RABBITMQ_DIST_PORT=node_port, RABBITMQ_LOGS="-",
        RABBITMQ_CONF_ENV_FILE=home / "none", RABBITMQ_CONFIG_FILE=home / "rabbitmq.conf",
        RABBITMQ_ADVANCED_CONFIG_FILE=home / "none.config", RABBITMQ_LOG_BASE=home,
        RABBITMQ_ENABLED_PLUGINS_FILE=home / "plugins", RABBITMQ_MNESIA_BASE=home / "data")
    broker.url = f"amqp://guest:guest@127.0.0.1:{port}//"
    broker.control = lambda *words: subprocess.run(
        ["/usr/lib/rabbitmq/bin/rabbitmqctl", *map(str, words)], check=True, capture_output=True,
        env={**os.environ, **broker.environment}, cwd=home)
    return stack.enter_context(broker)
