"""One vhost, as an application and an operator use it."""

import functools

import pika

from support import path_of, wait_for


class Site:
    def __init__(self, cluster, vhost, home=0):
        self.cluster, self.vhost, self.node = cluster, vhost, cluster[home]
        self.api = self.node.api
        self.api.put(self.at("vhosts"))

    def at(self, collection, *rest):
        return path_of(collection, self.vhost, *rest)

    @functools.cached_property
    def channel(self):
        channel = self.node.connect(self.vhost).channel()
        channel.confirm_delivery()
        return channel

    def reconnect(self):
        del self.channel

    def declare(self, name, arguments=None):
        """The master is on n1, unless a policy says otherwise."""
        self.cluster[0].api.put(self.at("queues", name), {"durable": True, "arguments": arguments or {}})

    def exchange(self, name, kind, arguments=None):
        body = {"type": kind, "durable": True, "arguments": arguments or {}}
        self.cluster[0].api.put(self.at("exchanges", name), body)

    def publish(self, key, body, exchange="", **properties):
        self.channel.basic_publish(exchange, key, body, pika.BasicProperties(delivery_mode=2, **properties))

    def fill(self, queue, count, **properties):
        bodies = [str(number) for number in range(count)]
        with self.node.connect(self.vhost) as connection:
            channel = connection.channel()
            channel.tx_select()
            for body in bodies:
                channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2, **properties))
            channel.tx_commit()
        return bodies

    def depth(self, queue):
        return self.channel.queue_declare(queue, passive=True).method.message_count

    def take(self, queue, auto_ack=True):
        """Waits for the next message: (method, properties, body)."""

        def probe():
            got = self.channel.basic_get(queue, auto_ack)
            return got if got[0] else None

        return wait_for(probe, f"a message in {queue}")

    def get_all(self, queue):
        body = {"count": 50_000, "ackmode": "ack_requeue_false", "encoding": "auto"}
        return self.api.post(self.at("queues", queue, "get"), body)

    def drain(self, queue):
        return [message["payload"] for message in self.get_all(queue)]

    def browse(self, queue, **query):
        return self.api.get(self.at("queues", queue, "messages"), **query)

    def move(self, queue, **body):
        response = self.api.request("POST", self.at("queues", queue, "move"), body)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job_when(self, job, condition):
        return wait_for(lambda: condition(shown := self.api.get(f"jobs/{job}")) and shown, f"job {job}")

    def ended(self, job):
        return self.job_when(job, lambda shown: shown["state"] != "running")

    def user(self, tags, configure="", write="", read=""):
        """Gives the login of a new user of this vhost."""
        name = f"{self.vhost}-{tags}"
        self.api.put(path_of("users", name), {"password": "secret", "tags": tags})
        self.api.put(self.at("permissions", name), {"configure": configure, "write": write, "read": read})
        return name, "secret"
