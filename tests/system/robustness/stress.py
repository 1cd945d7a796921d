"""What the robustness tests do to a node, and ask of it."""

import json

import pika

from support import run_warren, wait_for

PERSISTENT = pika.BasicProperties(delivery_mode=2)


def confirming_channel(node, queue):
    channel = node.connect().channel()
    channel.confirm_delivery()
    channel.queue_declare(queue, durable=True)
    return channel


def publish_all(node, queue, bodies):
    channel = confirming_channel(node, queue)
    for body in bodies:
        channel.basic_publish("", queue, body, PERSISTENT)
    channel.connection.close()


def take_all(node, queue):
    """Empties the queue."""
    bodies = []
    with node.connect() as connection:
        channel = connection.channel()
        while (body := channel.basic_get(queue, auto_ack=True)[2]) is not None:
            bodies.append(body)
    return bodies


def bench(node, *flags):
    result = run_warren("bench", "--amqp-url", node.amqp_url, "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def shown(node):
    return node.api.get(f"nodes/{node.name}")


class Publisher:
    """Publishes without waiting, and hears when it is blocked."""

    def __init__(self, node, queue):
        self.queue = queue
        self.blocked = None
        self.connection = node.connect()
        self.connection.add_on_connection_blocked_callback(lambda _, frame: self._hear(frame.method.reason))
        self.connection.add_on_connection_unblocked_callback(lambda *_: self._hear(None))
        self.channel = self.connection.channel()

    def publish(self, body):
        self.channel.basic_publish("", self.queue, body, PERSISTENT)

    def wait_until_blocked(self, reason, nudge=lambda: None):
        """A reason of None waits until it is no longer blocked."""

        def probe():
            nudge()
            self.connection.process_data_events(0)
            return self.blocked == reason

        wait_for(probe, f"the publisher to be blocked by {reason}")

    def _hear(self, reason):
        self.blocked = reason
