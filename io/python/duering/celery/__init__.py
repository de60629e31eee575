"""Celery countdowns that wait in duering instead of in the workers.

    from duering.celery import Celery

Then run `duering-relay --app MODULE` on each host that sends tasks.
"""

from .app import AMQP, Celery, Control

__all__ = ["AMQP", "Celery", "Control"]
