"""The relay, killed at the step that $DIE_AT names."""

import os
import signal

from duering.celery import __main__, publisher, relay

owner, method = {
    "claimed": (publisher.Publisher, "publish"),
    "published": (publisher.Publisher, "read_confirms"),
    "confirmed": (relay.Relay, "_settle"),
}[os.environ["DIE_AT"]]
setattr(owner, method, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
__main__.main()
