"""The applications on kafka-python and aiokafka. Each member has a thread."""

import asyncio
import os
import threading
import time
import traceback
from collections.abc import Callable

from aiokafka import AIOKafkaConsumer
from kafka import KafkaConsumer

BOOTSTRAP = os.environ["BOOTSTRAP"]


def backfill() -> None:
    name = "python-backfill"
    consumer = KafkaConsumer(
        name, group_id=name, bootstrap_servers=BOOTSTRAP, enable_auto_commit=False, auto_offset_reset="earliest"
    )
    while True:
        if polled := consumer.poll(timeout_ms=1000, max_records=10):
            for records in polled.values():
                time.sleep(len(records) / 9)
            consumer.commit()


def slow_member() -> None:
    name = "python-slow-member"
    consumer = KafkaConsumer(name, group_id=name, bootstrap_servers=BOOTSTRAP, enable_auto_commit=False)
    seconds_per_record = 0.01
    while True:
        if polled := consumer.poll(timeout_ms=1000):
            for records in polled.values():
                for record in records:
                    # Only one member meets this record. It stands for a host that has become slow.
                    if record.value.startswith(b"!"):
                        seconds_per_record = 0.4
                    time.sleep(seconds_per_record)
            consumer.commit()


async def overloaded() -> None:
    name = "aiokafka-overloaded"
    async with AIOKafkaConsumer(name, group_id=name, bootstrap_servers=BOOTSTRAP) as consumer:
        async for _ in consumer:
            await asyncio.sleep(0.1)


async def quota() -> None:
    """It calls a service that allows 600 calls a minute, so a burst takes more than one minute's allowance."""
    name = "aiokafka-quota"
    async with AIOKafkaConsumer(name, group_id=name, bootstrap_servers=BOOTSTRAP) as consumer:
        while True:
            renewal = time.monotonic() + 60
            for _ in range(600):
                await consumer.getone()
                await asyncio.sleep(0.02)
                if time.monotonic() >= renewal:
                    break
            await asyncio.sleep(max(0, renewal - time.monotonic()))


def noisy_customer() -> None:
    name = "python-noisy-customer"
    for _ in KafkaConsumer(name, group_id=name, bootstrap_servers=BOOTSTRAP):
        time.sleep(0.1)


def end_process(failure: threading.ExceptHookArgs) -> None:
    """By default only the thread would end, and nobody would notice."""
    traceback.print_exception(failure.exc_value)
    os._exit(1)


def main() -> None:
    threading.excepthook = end_process
    members: list[Callable[[], None]] = [backfill, slow_member, slow_member, lambda: asyncio.run(overloaded())]
    members += [lambda: asyncio.run(quota()), noisy_customer, noisy_customer, noisy_customer]
    threads = [threading.Thread(target=member) for member in members]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main()
