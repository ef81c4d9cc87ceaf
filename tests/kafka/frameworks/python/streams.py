"""The applications on Quix Streams and FastStream. Each has a process, because both want the main thread."""

import asyncio
import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
import time
from collections.abc import Callable

from faststream import AckPolicy, FastStream
from faststream.kafka import KafkaBroker
from quixstreams import Application

BOOTSTRAP = os.environ["BOOTSTRAP"]


def windows() -> None:
    """Counts each customer's records by the minute, with its state in a changelog."""
    name = "quix-windows"
    application = Application(broker_address=BOOTSTRAP, consumer_group=name)
    application.dataframe(application.topic(name)).tumbling_window(60_000).count().final()
    application.run()


def crashing() -> None:
    """The bad record is not JSON, which ends the application."""
    name = "quix-crashing"
    application = Application(broker_address=BOOTSTRAP, consumer_group=name, auto_offset_reset="earliest")
    application.dataframe(application.topic(name)).update(lambda _: time.sleep(0.01))
    application.run()


def handlers() -> None:
    broker = KafkaBroker(BOOTSTRAP, logger=None)
    seconds_per_call = 0.02

    async def load(rows: list[object]) -> None:
        await asyncio.sleep(6 + len(rows) / 100)

    async def call(row: object) -> None:
        nonlocal seconds_per_call
        # The bad record stands for the moment at which a service becomes slow.
        if not isinstance(row, dict):
            seconds_per_call = 0.4
        await asyncio.sleep(seconds_per_call)

    name = "faststream-batches"
    broker.subscriber(name, group_id=name, batch=True, ack_policy=AckPolicy.ACK)(load)
    name = "faststream-slow-service"
    broker.subscriber(name, group_id=name)(call)
    asyncio.run(FastStream(broker).run())


def end_with_parent(application: Callable[[], None]) -> None:
    """The script that runs these applications kills only the process that it started."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    application()


def start(application: Callable[[], None]) -> multiprocessing.Process:
    process = multiprocessing.Process(target=end_with_parent, args=(application,), daemon=True)
    process.start()
    return process


def main() -> None:
    lasting = [start(windows), start(handlers)]
    while all(process.is_alive() for process in lasting):
        restarted = start(crashing)
        multiprocessing.connection.wait([process.sentinel for process in [restarted, *lasting]])
        time.sleep(10)
    sys.exit("an application has ended by accident")


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    main()
