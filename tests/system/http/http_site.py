"""A vhost to work in, and shorthands for checking what the management API answers."""

import base64
import contextlib
import hashlib
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pika

import support
from support import PATIENCE, wait_for
from support import path_of as path

GUEST = ("guest", "guest")


def names(items):
    return [item["name"] for item in items]


def has(item, **expected):
    """Asserts that the item holds these fields with these values. Its other fields are free."""
    assert {key: item.get(key, "<absent>") for key in expected} == expected


def eventually(check):
    """Repeats the check until its assertions hold, and returns what it returns."""
    return wait_for(lambda: [check()])[0]


def salted_hash(algorithm, password, salt=b"\x90\x8d\xc6\x0a"):
    return base64.b64encode(salt + hashlib.new(algorithm, salt + password.encode()).digest()).decode()


def pump(connection, done):
    """Serves an AMQP connection until done() is true."""
    wait_for(lambda: connection.process_data_events(0) or done(), "an AMQP event")


def closed_by_broker(connection):
    """Waits for the broker's connection.close and returns it."""
    try:
        pump(connection, lambda: False)
    except pika.exceptions.ConnectionClosedByBroker as closed:
        return closed


class Api(support.Api):
    def expect(self, status, method, where, body=None, **options):
        reply = self.request(method, where, body, **options)
        assert reply.status_code == status, f"{method} {where} {body or ''}: {reply.status_code} {reply.text[:300]}"
        return reply


class Site:
    """A fresh vhost. Everything that it made goes at close()."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.api = self.on(0)
        self.prefix = "t" + uuid.uuid4().hex[:10]
        self._to_delete = []
        self._connections = []
        self.vhost = self.new_vhost()

    def on(self, node=0, login=GUEST):
        return Api(self.cluster[node].http_url, login and tuple(part.encode() for part in login))

    def unique(self, collection, suffix=""):
        """A new name in a cluster-wide collection."""
        name = f"{self.prefix}n{len(self._to_delete)}{suffix}"
        self._to_delete.append(path(collection, name))
        return name

    def new_vhost(self, suffix=""):
        name = self.unique("vhosts", suffix)
        self.api.put(path("vhosts", name))
        return name

    def grant(self, user, configure=".*", write=".*", read=".*"):
        self.api.put(self.at("permissions", user), {"configure": configure, "write": write, "read": read})

    def user(self, tags="", **patterns):
        """Creates a user with rights in this vhost and returns its login. Its hash is of the kind that is quick."""
        name = self.unique("users")
        self.api.put(path("users", name), {"password_hash": salted_hash("sha256", "s3cret"), "tags": tags})
        self.grant(name, **patterns)
        return name, "s3cret"

    def at(self, collection, *rest):
        return path(collection, self.vhost, *rest)

    def queue(self, name, arguments=None, node=0):
        self.on(node).put(self.at("queues", name), {"durable": True, "arguments": arguments or {}})

    def exchange(self, name, kind="direct"):
        self.api.put(self.at("exchanges", name), {"type": kind, "durable": True})

    def bind(self, exchange, queue, key="", arguments=None):
        body = {"routing_key": key, "arguments": arguments or {}}
        return self.api.expect(201, "POST", self.at("bindings", "e", exchange, "q", queue), body)

    def policy(self, name, pattern, definition, apply_to="queues", priority=0, collection="policies"):
        body = {"pattern": pattern, "definition": definition, "apply-to": apply_to, "priority": priority}
        self.api.put(self.at(collection, name), body)

    def publish(self, key, payload="x", exchange="amq.default", properties=None, api=None):
        body = message(key, payload, properties=properties or {})
        return (api or self.api).post(self.at("exchanges", exchange, "publish"), body)["routed"]

    def take(self, queue, count=100, ackmode="ack_requeue_false", api=None, **extra):
        body = {"count": count, "ackmode": ackmode, "encoding": "auto", **extra}
        return (api or self.api).post(self.at("queues", queue, "get"), body)

    def drain(self, queue, api=None):
        return [each["payload"] for each in self.take(queue, api=api)]

    def connect(self, node=0, login=GUEST, name=None):
        properties = {"connection_name": name} if name else None
        self._connections.append(self.cluster[node].connect(self.vhost, login, client_properties=properties))
        return self._connections[-1]

    def channel(self, node=0, **options):
        channel = self.connect(node, **options).channel()
        channel.confirm_delivery()
        return channel

    def fill(self, queue, count, node=0):
        """Publishes "0", "1"... as confirmed persistent messages, and returns them."""
        channel = self.channel(node)
        bodies = [str(i) for i in range(count)]
        for body in bodies:
            channel.basic_publish("", queue, body.encode(), pika.BasicProperties(delivery_mode=2))
        channel.connection.close()
        return bodies

    def await_queue(self, queue, node=0, **fields):
        def check():
            item = self.on(node).queue(queue, self.vhost)
            has(item, **fields)
            return item

        return eventually(check)

    def await_mirrors(self, queue, count, synchronised=True):
        def check():
            item = self.api.queue(queue, self.vhost)
            mirrors = item["slave_nodes"]
            assert len(set(mirrors)) == len(mirrors) == count
            assert item["node"] not in mirrors
            assert not synchronised or sorted(item["synchronised_slave_nodes"]) == sorted(mirrors)
            return item

        return eventually(check)

    def rabbitmqadmin(self, *arguments, node=0):
        program = shutil.which("rabbitmqadmin", path=Path(sys.executable).parent) or shutil.which("rabbitmqadmin")
        assert program, "rabbitmqadmin (the Python one, from RabbitMQ 3) must be on PATH"
        place = ["-H", "127.0.0.1", "-P", str(self.cluster[node].http_port), "-V", self.vhost]
        done = subprocess.run(
            [sys.executable, program, *place, *arguments], input="", capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def close(self):
        for connection in self._connections:
            with contextlib.suppress(pika.exceptions.AMQPError):
                connection.close()
        for where in reversed(self._to_delete):
            self.api.request("DELETE", where)


def message(key, payload="x", **overrides):
    return {"routing_key": key, "payload": payload, "payload_encoding": "string", "properties": {}, **overrides}
