"""How fast a shovel moves a backlog between two brokers: Warren's, and RabbitMQ's if two of those are named."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import pika
from probes import bench_at, running, seconds_until

from support import Api

QUEUE = "bench-0"


@dataclass
class Broker:
    amqp_url: str
    api: Api

    def __post_init__(self) -> None:
        self.amqp_url = self.amqp_url.rstrip("/")


def shovel_rate(source: Broker, destination: Broker, runner: Broker, count: int) -> float:
    """Persistent messages of 256 B, with every setting at its default, so each is confirmed."""
    bench_at(source.amqp_url, f"--mode fill --count {count} --size 256 --persistent --confirm 1000")
    destination.api.put(f"queues/%2F/{QUEUE}", {"durable": True})
    source_uri, destination_uri = ("amqp://" if end is runner else end.amqp_url for end in (source, destination))
    value = {"src-uri": source_uri, "src-queue": QUEUE, "dest-uri": destination_uri, "dest-queue": QUEUE}

    with pika.BlockingConnection(pika.URLParameters(destination.amqp_url)) as connection:
        channel = connection.channel()
        runner.api.put("parameters/shovel/%2F/bench", {"value": value})
        took = seconds_until(lambda: (channel.queue_declare(QUEUE, passive=True).method.message_count or 0) >= count)
    runner.api.delete("parameters/shovel/%2F/bench")
    for end in (source, destination):
        end.api.delete(f"queues/%2F/{QUEUE}")
    return count / took


def rates(source: Broker, destination: Broker, count: int) -> str:
    push, pull = (shovel_rate(source, destination, runner, count) for runner in (source, destination))
    return f"{push:,.0f}/s when it runs at the source, {pull:,.0f}/s at the destination"


def shovel() -> Iterator[str]:
    """RABBITMQ_PAIRS names pairs of RabbitMQs on this machine, as `AMQP_PORT:HTTP_PORT,AMQP_PORT:HTTP_PORT ...`."""
    with running(1) as (east,), running(1) as (west,):
        yield "Warren: " + rates(Broker(east.amqp_url, east.api), Broker(west.amqp_url, west.api), 2_000_000)

    for pair in os.environ.get("RABBITMQ_PAIRS", "").split():
        source, destination = (
            Broker(f"amqp://guest:guest@127.0.0.1:{amqp}", Api(f"http://127.0.0.1:{http}", ("guest", "guest")))
            for amqp, http in (ports.split(":") for ports in pair.split(","))
        )
        yield f"RabbitMQ {source.api.get('overview')['rabbitmq_version']}: " + rates(source, destination, 200_000)
