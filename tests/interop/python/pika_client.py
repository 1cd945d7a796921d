"""The scenarios of test_clients.py with pika's blocking connection."""

import sys
from functools import partial

import pika

REPLY_TO = "amq.rabbitmq.reply-to"
PERSISTENT = pika.BasicProperties(delivery_mode=2)


def connect():
    return pika.BlockingConnection([pika.URLParameters(url) for url in sys.argv[2:]])


class Listener:
    def __init__(self):
        self.connection = connect()
        self.heard = 0

    def listen(self, queue, label):
        channel = self.connection.channel()
        channel.basic_qos(prefetch_count=1)
        channel.basic_consume(queue, partial(self._on_message, label))

    def wait_for(self, count):
        while self.heard < count:
            self.connection.process_data_events(1)
        self.connection.close()

    def _on_message(self, label, channel, method, _, body):
        print(label, int(body))
        channel.basic_ack(method.delivery_tag)
        self.heard += 1


def work():
    listener = Listener()
    channel = listener.connection.channel()
    channel.queue_declare("tasks", durable=True)
    for worker in (0, 1):
        listener.listen("tasks", f"worker {worker}")
    for task in range(20):
        channel.basic_publish("", "tasks", str(task), PERSISTENT)
    listener.wait_for(20)


def pubsub():
    listener = Listener()
    channel = listener.connection.channel()
    channel.exchange_declare("news", "fanout")
    for subscriber in (0, 1):
        queue = channel.queue_declare("", exclusive=True).method.queue
        channel.queue_bind(queue, "news")
        listener.listen(queue, f"subscriber {subscriber}")
    for news in range(5):
        channel.basic_publish("news", "", str(news))
    listener.wait_for(10)


def rpc():
    def serve(channel, _, properties, body):
        channel.basic_publish("", properties.reply_to, f"{int(body)} {int(body) ** 2}")

    connection = connect()
    server, client, answers = connection.channel(), connection.channel(), []
    server.queue_declare("squares")
    server.basic_consume("squares", serve, auto_ack=True)
    client.basic_consume(REPLY_TO, lambda *message: answers.append(message[3].decode()), auto_ack=True)
    for number in range(5):
        client.basic_publish("", "squares", str(number), pika.BasicProperties(reply_to=REPLY_TO))
        while not answers:
            connection.process_data_events(1)
        print("answer", answers.pop())
    connection.close()


def failover():
    published, received = 0, set()

    def on_message(channel, method, _, body):
        print("received", int(body))
        received.add(body)
        channel.basic_ack(method.delivery_tag)

    # pika leaves reconnecting to the application.
    while len(received) < 200:
        try:
            connection = connect()
            channel = connection.channel()
            channel.confirm_delivery()
            channel.queue_declare("orders", durable=True)
            channel.basic_consume("orders", on_message)
            while published < 200:
                channel.basic_publish("", "orders", str(published), PERSISTENT)
                published += 1
                if published == 100:
                    input("halfway\n")
            while len(received) < 200:
                connection.process_data_events(1)
        except pika.exceptions.AMQPConnectionError as error:
            print("reconnecting after", repr(error), file=sys.stderr)


{"work": work, "pubsub": pubsub, "rpc": rpc, "failover": failover}[sys.argv[1]]()
