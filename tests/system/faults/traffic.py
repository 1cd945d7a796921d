"""A publisher and a consumer that keep a queue busy while a test breaks things, and remember all they were told."""

import threading
import time

import pika

from support import PATIENCE, wait_for

PERSISTENT = pika.BasicProperties(delivery_mode=2)
EVERYWHERE = {"ha-mode": "all"}


def declare(node, queue, policy=None):
    if policy:
        node.api.set_policy(queue, f"^{queue}", policy)
    node.api.put(f"queues/%2F/{queue}", {"durable": True})


def publish(node, queue, bodies):
    with node.connect() as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        for body in bodies:
            channel.basic_publish("", queue, body, PERSISTENT, mandatory=True)


def take_all(node, queue):
    """Empties the queue, and returns each body with its redelivered flag."""
    taken = []
    with node.connect() as connection:
        channel = connection.channel()
        while (message := channel.basic_get(queue, auto_ack=True))[0]:
            taken.append((message[2].decode(), message[0].redelivered))
    return taken


class _Client(threading.Thread):
    """It never reconnects: a surviving node must keep its connection and channel."""

    def __init__(self, node, queue):
        super().__init__(daemon=True)
        self.queue = queue
        self.connection = node.connect()
        self.channel = self.connection.channel()
        self.failure = None
        self.stopping = False

    def run(self):
        try:
            while not self.stopping:
                self.step()
            self.connection.close()
        except pika.exceptions.AMQPError as error:
            self.failure = error

    def finish(self):
        self.stopping = True
        self.join(PATIENCE)
        assert not self.is_alive(), "a client is still waiting for an answer"
        assert self.failure is None, repr(self.failure)


class _Publisher(_Client):
    def __init__(self, node, queue):
        super().__init__(node, queue)
        self.channel.confirm_delivery()
        self.confirmed = 0

    def step(self):
        self.channel.basic_publish("", self.queue, str(self.confirmed), PERSISTENT, mandatory=True)
        self.confirmed += 1
        time.sleep(0.002)


class _Consumer(_Client):
    def __init__(self, node, queue):
        super().__init__(node, queue)
        self.deliveries = []
        self.channel.basic_qos(prefetch_count=10)
        self.channel.basic_consume(queue, self.receive)

    def receive(self, channel, method, _properties, body):
        self.deliveries.append((int(body), method.redelivered))
        channel.basic_ack(method.delivery_tag)

    def step(self):
        self.connection.process_data_events(0.05)


class Traffic:
    """Numbered messages through one node. The block ends by checking for loss, disorder and unflagged repeats."""

    def __init__(self, node, queue):
        self._consumer = _Consumer(node, queue)
        self._publisher = _Publisher(node, queue)
        self.deliveries = self._consumer.deliveries

    def __enter__(self):
        self._consumer.start()
        self._publisher.start()
        self.flows()
        return self

    def flows(self):
        """Waits until some more messages have made the whole trip."""
        target = self._publisher.confirmed + 20
        wait_for(lambda: self._failure() or self._delivered(target), "messages to flow")
        assert not self._failure(), repr(self._failure())

    def __exit__(self, failure, *_):
        if failure:
            self._publisher.stopping = self._consumer.stopping = True
            return
        self.flows()
        self._publisher.finish()
        wait_for(lambda: self._delivered(self._publisher.confirmed - 1), "the last message")
        self._consumer.finish()

        first_seen = list(dict.fromkeys(number for number, _ in self.deliveries))
        assert first_seen == list(range(self._publisher.confirmed))
        unflagged = [number for number, redelivered in self.deliveries if not redelivered]
        assert len(unflagged) == len(set(unflagged))

    def _failure(self):
        return self._publisher.failure or self._consumer.failure

    def _delivered(self, number):
        return any(delivered >= number for delivered, _ in self.deliveries)
