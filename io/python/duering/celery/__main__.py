"""The command duering-relay."""

import argparse
import gc
import logging
import signal
import sys

from celery.app.utils import find_app
from celery.exceptions import ImproperlyConfigured

import duering

from .relay import Relay


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="duering-relay", description="Publish Celery tasks from duering as they fall due.")
    parser.add_argument("-A", "--app", required=True, help="the Celery app, as for `celery -A`")
    parser.add_argument("--dead-letters", action="store_true",
                        help="publish the tasks that were given up, instead")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        app = find_app(options.app)
    except (ImportError, AttributeError) as error:
        parser.error(f"cannot load the app {options.app!r}: {error}")
    try:
        relay = Relay(app, options.dead_letters)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: relay.stop())
        gc.freeze()  # a full collection over the app's modules would make tasks late
        relay.run()
    except (duering.Error, ImproperlyConfigured) as error:
        sys.exit(f"duering-relay: {error}")


if __name__ == "__main__":
    main()
