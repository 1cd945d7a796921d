"""Messages of every kind, which one release writes and another must read."""

from typing import Any

import pika

from support import Node, wait_for

from . import definitions
from .definitions import HOUR_MS

ORDERS = [b"order %d" % number for number in range(40)]
SETTLED = 3
"""So many of the orders are acknowledged at once, and must never return."""
LARGE = bytes(range(256)) * 12_000
PLAIN_QUEUES = ["orders", "unmirrored", "two-copies", "quorum"]
LANES = ["lane-0", "lane-1"]
PROPERTIES = {"content_type": "text/plain", "correlation_id": "c-1", "timestamp": 1_700_000_000, "app_id": "till"}
HEADERS = {"till": 7, "basket": {"items": ["lamp", "desk"], "paid": True}}


def expect(found: object, expected: object, what: str) -> None:
    assert found == expected, f"{what}: found {found!r:.500}, expected {expected!r:.500}"


class Client:
    """A confirming channel of the vhost's own user."""

    def __init__(self, node: Node, vhost: str) -> None:
        self.connection = node.connect(vhost, (vhost, definitions.PASSWORD))
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()

    def publish(self, key: str, body: bytes, exchange: str = "", **properties: Any) -> None:
        properties = {"delivery_mode": 2, "headers": HEADERS, **PROPERTIES, **properties}
        self.channel.basic_publish(exchange, key, body, pika.BasicProperties(**properties))

    def settle_first(self, queue: str, how: str, **options: bool) -> None:
        """In a transaction, whose commit is answered once the mirrors have the settle too."""
        with self.connection.channel() as channel:
            channel.tx_select()
            getattr(channel, f"basic_{how}")(channel.basic_get(queue)[0].delivery_tag, **options)
            channel.tx_commit()

    def depth(self, queue: str) -> int:
        return int(self.channel.queue_declare(queue, passive=True).method.message_count)

    def take_one(self, queue: str) -> tuple[bytes, Any]:
        """Waits for a message, and gives its body and properties."""
        wait_for(lambda: self.depth(queue), f"a message in {queue}")
        _, properties, body = self.channel.basic_get(queue, auto_ack=True)
        return body, properties

    def take_all(self, queue: str) -> list[bytes]:
        bodies = []
        while (message := self.channel.basic_get(queue, auto_ack=True))[0]:
            _, properties, body = message
            expect({name: getattr(properties, name) for name in PROPERTIES}, PROPERTIES, f"properties in {queue}")
            expect({name: properties.headers.get(name) for name in HEADERS}, HEADERS, f"headers in {queue}")
            bodies.append(body)
        return bodies


class Dataset:
    """One vhost, filled through one node and later emptied through another."""

    def __init__(self, node: Node, name: str) -> None:
        self.name = name
        self.keeps_transient = True
        """Transient messages last only while some replica keeps running."""
        definitions.define(node, name)
        wait_for(lambda: node.api.queue("unmirrored", name)["node"] == definitions.HOME_OF_UNMIRRORED, "a handover")
        self._definitions = definitions.export(node, name)
        client = Client(node, name)
        with client.connection:
            self._publish(client)
            self._settle(client)
        self._lanes = {lane: [each["payload"].encode() for each in self._browse(node, lane)] for lane in LANES}
        self._job = node.api.post(f"queues/{name}/moving/move", {"to": {"queue": "moved"}, "rate": 3})["id"]

    def check_definitions(self, node: Node) -> None:
        definitions.check_kept(node, self.name, self._definitions)

    def consume(self, node: Node) -> None:
        """Takes every message, checks it, and deletes the vhost."""
        self.check_definitions(node)
        client = Client(node, self.name)
        with client.connection:
            self._check_contents(client)
            self._check_remembered_state(client)
            self._check_timers(node, client)
            self._check_move(node, client)
            self._check_routing(node, client)
        node.api.delete(f"vhosts/{self.name}")

    def _browse(self, node: Node, queue: str) -> Any:
        return node.api.get(f"queues/{self.name}/{queue}/messages")["items"]

    def _publish(self, client: Client) -> None:
        for body in ORDERS:
            for queue in [*PLAIN_QUEUES, "moving"]:
                client.publish(queue, body)
            for exchange in ("hashed", "sharded"):
                client.publish(body.decode(), body, exchange)
        for priority in (1, 9, 5):
            client.publish("ranked", b"%d" % priority, priority=priority)
        for queue in ("bounded", "bounded", "short-lived", "counted", "retried", "rejecting"):
            client.publish(queue, queue.encode())
        client.publish("large", LARGE)
        client.publish("transient", b"transient", delivery_mode=1)
        client.publish("long-lived", b"long-lived", expiration=str(HOUR_MS))
        client.publish("once", b"first", message_id="first")
        client.publish("", b"soon", "later", headers=HEADERS | {"x-delay": 5000})
        client.publish("", b"in an hour", "later", headers=HEADERS | {"x-delay": HOUR_MS})

    def _settle(self, client: Client) -> None:
        for queue in [*PLAIN_QUEUES * SETTLED, "once"]:
            client.settle_first(queue, "ack")
        for queue in ("counted", "counted", "retried"):
            client.settle_first(queue, "reject", requeue=True)
        client.settle_first("rejecting", "reject", requeue=False)
        # Delivery counts are stored as markers among the messages, so a later confirm covers them.
        for queue in ("counted", "retried"):
            client.publish(queue, b"behind")

    def _check_contents(self, client: Client) -> None:
        for queue in PLAIN_QUEUES:
            expect(client.take_all(queue), ORDERS[SETTLED:], queue)
        expect(client.take_all("large"), [LARGE], "large")
        expect(client.take_all("ranked"), [b"9", b"5", b"1"], "ranked")
        if self.keeps_transient:
            expect(client.take_all("transient"), [b"transient"], "transient")
        body, properties = client.take_one("rejected")
        expect((body, properties.headers["x-death"][0]["reason"]), (b"rejecting", "rejected"), "the dead letter")

    def _check_remembered_state(self, client: Client) -> None:
        for message_id in ("first", "second"):
            client.publish("once", message_id.encode(), message_id=message_id)
        expect(client.take_all("once"), [b"second"], "what passes deduplication")
        body, properties = client.take_one("counted")
        expect((body, properties.headers["x-delivery-count"]), (b"counted", 2), "the delivery count")
        expect(client.take_all("retried"), [b"behind"], "what is ready during a retry delay")
        try:
            client.publish("bounded", b"one too many")
        except pika.exceptions.NackError:
            expect(client.take_all("bounded"), [b"bounded"] * 2, "bounded")
        else:
            raise AssertionError("a full queue took another message")

    def _check_timers(self, node: Node, client: Client) -> None:
        body, properties = client.take_one("long-lived")
        expect((body, properties.expiration), (b"long-lived", str(HOUR_MS)), "the message that has time left")
        body, properties = client.take_one("expired")
        expect((body, properties.headers["x-death"][0]["reason"]), (b"short-lived", "expired"), "the expired message")
        expect(client.take_one("reminders")[0], b"soon", "the delayed message")
        later = f"exchanges/{self.name}/later"
        wait_for(lambda: node.api.get(later).get("messages_delayed") == 1, "one message to be delayed still")

    def _check_move(self, node: Node, client: Client) -> None:
        wait_for(lambda: node.api.get(f"jobs/{self._job}")["state"] == "done", "the move to end")
        # A failover may repeat the messages that were in flight.
        expect(list(dict.fromkeys(client.take_all("moved"))), ORDERS, "moved")
        expect(client.take_all("moving"), [], "what the move left")

    def _check_routing(self, node: Node, client: Client) -> None:
        exchanges = ["direct", "fanout", "topic", "headers"]
        for exchange in exchanges:
            client.publish("eu.lamps", exchange.encode(), exchange)
        client.publish("unbound", b"alternate", "direct")
        expect(client.take_all("routed"), [name.encode() for name in exchanges], "routed")
        expect(client.take_all("unrouted"), [b"alternate"], "unrouted")

        shards = [queue["name"] for queue in node.api.get(f"queues/{self.name}") if "sharding" in queue["name"]]
        expect(sorted(body for shard in shards for body in client.take_all(shard)), sorted(ORDERS), "the shards")
        for body in ORDERS:
            client.publish(body.decode(), body, "hashed")
        for lane, bodies in self._lanes.items():
            expect(client.take_all(lane), bodies * 2, f"the keys that hash to {lane}")
