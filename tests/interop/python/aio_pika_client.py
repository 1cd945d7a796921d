"""The scenarios of test_clients.py with aio-pika."""

import asyncio
import sys
from contextlib import suppress

import aio_pika
from aio_pika.patterns import JsonRPC
from yarl import URL


def message(number):
    return aio_pika.Message(str(number).encode(), delivery_mode=aio_pika.DeliveryMode.PERSISTENT)


async def listen(connection, name, label, heard):
    async def on_message(incoming):
        async with incoming.process():
            print(label, int(incoming.body))
        heard.put_nowait(int(incoming.body))

    channel = await connection.channel()
    await channel.set_qos(prefetch_count=1)
    queue = await channel.declare_queue(name, durable=bool(name), exclusive=not name)
    await queue.consume(on_message)
    return queue


async def work(connection, channel, heard):
    for worker in (0, 1):
        await listen(connection, "tasks", f"worker {worker}", heard)
    await asyncio.gather(*(channel.default_exchange.publish(message(task), "tasks") for task in range(20)))
    for _ in range(20):
        await heard.get()


async def pubsub(connection, channel, heard):
    exchange = await channel.declare_exchange("news", aio_pika.ExchangeType.FANOUT)
    for subscriber in (0, 1):
        await (await listen(connection, None, f"subscriber {subscriber}", heard)).bind(exchange)
    for news in range(5):
        await exchange.publish(message(news), "")
    for _ in range(10):
        await heard.get()


async def rpc(connection, channel, _):
    async def square(number):
        return number * number

    server = await JsonRPC.create(await connection.channel())
    await server.register("square", square, auto_delete=True)
    client = await JsonRPC.create(channel)
    for number in range(5):
        print("answer", number, await client.proxy.square(number=number))


async def publish_until_confirmed(channel, number):
    while True:
        with suppress(aio_pika.exceptions.AMQPError, aio_pika.exceptions.ChannelInvalidStateError, OSError):
            return await channel.default_exchange.publish(message(number), "orders", timeout=5)
        await asyncio.sleep(0.1)


async def failover(connection, channel, heard):
    await listen(connection, "orders", "received", heard)
    for number in range(200):
        await publish_until_confirmed(channel, number)
        if number == 99:
            # A robust connection knows one address, as if there were a load balancer.
            connection.url = URL(sys.argv[3])
            print("halfway", flush=True)  # Not as a prompt: two threads must not print at once.
            await asyncio.to_thread(sys.stdin.readline)
    received = set()
    while len(received) < 200:
        received.add(await heard.get())


async def main():
    scenario = {"work": work, "pubsub": pubsub, "rpc": rpc, "failover": failover}[sys.argv[1]]
    async with await aio_pika.connect_robust(f"{sys.argv[2]}?reconnect_interval=0.2") as connection:
        await scenario(connection, await connection.channel(), asyncio.Queue())


asyncio.run(main())
