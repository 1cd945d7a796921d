"""A vhost at each of two sites, and the steps that the tests of shovels and federation share."""

import contextlib
import uuid
from urllib.parse import quote

import pika

from support import path_of, wait_for

PERSISTENT = pika.BasicProperties(delivery_mode=2)


def uri_of(node, vhost="/", login="guest:guest"):
    return f"amqp://{login}@127.0.0.1:{node.amqp_port}/{quote(vhost, safe='')}"


class Place:
    """A vhost, used through one node. It is a new one unless it is named."""

    def __init__(self, node, vhost=None):
        self.node = node
        self.api = node.api
        self.vhost = vhost or f"v-{uuid.uuid4().hex[:8]}"
        if not vhost:
            self.api.put(path_of("vhosts", self.vhost))
        self.local_uri = f"amqp:///{self.vhost}"
        self.uri = uri_of(node, self.vhost)

    def path(self, kind, *names):
        return f"{kind}/{path_of(self.vhost, *names)}"

    @contextlib.contextmanager
    def channel(self):
        with self.node.connect(self.vhost) as connection:
            yield connection.channel()

    def declare(self, queue, **arguments):
        arguments = {f"x-{name.replace('_', '-')}": value for name, value in arguments.items()}
        self.api.put(self.path("queues", queue), {"durable": True, "arguments": arguments})

    def bind(self, exchange, queue, key):
        self.declare(queue)
        with self.channel() as channel:
            channel.queue_bind(queue, exchange, key)

    def publish(self, key, bodies, exchange="", properties=PERSISTENT):
        """Returns once the queues have them all."""
        with self.channel() as channel:
            channel.tx_select()
            for body in bodies:
                channel.basic_publish(exchange, key, str(body), properties)
            channel.tx_commit()

    def counts(self, queue):
        """(ready, consumers), from the queue's master. None if there is no such queue."""
        with self.channel() as channel:
            try:
                answer = channel.queue_declare(queue, passive=True).method
            except pika.exceptions.ChannelClosedByBroker:
                return None
            return answer.message_count, answer.consumer_count

    def take(self, queue, count):
        """Waits for so many messages, and gives (method, properties, body) of each."""
        wait_for(lambda: (self.counts(queue) or (0,))[0] >= count, f"{count} messages in {queue}")
        with self.channel() as channel:
            return [channel.basic_get(queue, auto_ack=True) for _ in range(count)]

    def bodies(self, queue, count):
        return [body.decode() for _, _, body in self.take(queue, count)]

    def set_parameter(self, component, name, value):
        self.api.put(self.path(f"parameters/{component}", name), {"value": value})

    def shovel(self, source, destination, name="s", **keys):
        """`source` and `destination` are URIs. An underscore in a key stands for a hyphen."""
        value = {key.replace("_", "-"): setting for key, setting in keys.items()}
        self.set_parameter("shovel", name, {"src-uri": source, "dest-uri": destination} | value)

    def shovel_when(self, condition, what="the shovel"):
        def probe():
            [shovel] = self.api.get(self.path("shovels"))
            assert condition(shovel), shovel
            return shovel

        return wait_for(probe, what)

    def running_links(self, count=1):
        def probe():
            links = self.api.get(self.path("federation-links"))
            assert [link["status"] for link in links] == ["running"] * count, links
            return links

        return wait_for(probe, f"{count} links to run")

    def remove(self):
        self.api.delete(path_of("vhosts", self.vhost))


def numbers(count, first=0):
    return [str(number) for number in range(first, first + count)]


def is_running(shovel):
    return shovel["state"] == "running"


def federate(place, uri, apply_to, pattern, **keys):
    place.set_parameter("federation-upstream", "up", {"uri": uri} | {k.replace("_", "-"): v for k, v in keys.items()})
    policy = {"pattern": pattern, "apply-to": apply_to, "definition": {"federation-upstream-set": "all"}}
    place.api.put(place.path("policies", "federate"), policy)


def declare_events(*places):
    for place in places:
        place.api.put(place.path("exchanges", "events"), {"type": "topic", "durable": True})


def wait_until_bound(place, keys):
    def probe():
        bound = place.api.get(place.path("exchanges", "events", "bindings", "source"))
        return sorted(each["routing_key"] for each in bound if each["destination"].startswith("federation:")) == keys

    wait_for(probe, f"the bindings {keys} upstream")


@contextlib.contextmanager
def consuming(place, queue):
    """Gives a function that waits for so many deliveries."""
    with place.channel() as channel:
        received = []
        channel.basic_consume(queue, lambda _, __, properties, body: received.append((properties, body)), auto_ack=True)

        def wait(count):
            wait_for(lambda: channel.connection.process_data_events(0.02) or len(received) >= count, "deliveries")
            return received

        yield wait
