"""The queue. A message holds only a job's id and may be lost or repeated, since the job's row is the truth."""

import logging
import os

from celery import Celery

from app.core.settings import Settings

TASK = "maxminus.run_job"
QUEUE = "maxminus"

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: Settings) -> None:
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]  # Meant for another program, but Celery would put it before our settings.
        self.celery = Celery("maxminus", set_as_current=False)
        self.celery.conf.update(
            broker_url=settings.broker_url.get_secret_value() if settings.broker_url else "memory://localhost",
            # Without these a frozen Redis holds a request for half a minute.
            broker_transport_options={
                "socket_timeout": 2,
                "socket_connect_timeout": 2,
                "max_retries": 0,
                "polling_interval": 0.1 if settings.is_embedded else 1,
            },
            task_publish_retry=False,
            task_default_queue=QUEUE,
            task_ignore_result=True,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            worker_prefetch_multiplier=1,
            worker_disable_prefetch=not settings.is_embedded,
            worker_enable_remote_control=False,
        )

    def send(self, job_id: str) -> None:
        try:
            self.celery.send_task(TASK, [job_id])
        except Exception as error:
            log.warning("The broker did not take job %s (%s). It will be sent again.", job_id, type(error).__name__)

    def waiting_messages(self) -> int | None:
        """None if the broker cannot be reached."""
        try:
            with self.celery.connection_for_write() as connection:
                return int(connection.default_channel.queue_declare(QUEUE).message_count)
        except Exception:
            return None
