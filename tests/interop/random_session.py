"""Random AMQP operations from a seed, and all that a client can observe of them on one broker."""

import random
import time

import amqp_wire as wire
from amqp_codec import Typed

QUEUES = ["a", "b", "c"]
EXCHANGES = ["x", "y", "amq.topic", "amq.fanout", "amq.headers"]
KEYS = ["", "a", "b", "a.b", "a.b.c"]
DEAD = [f"dead-{queue}" for queue in QUEUES]  # One each, since two queues' dead letters would race.
CHANNELS = 3
TRANSACTIONAL = 2  # That channel. The others use confirms.


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # A run has priorities or messages that expire, since RabbitMQ is late to expire them in a priority queue.
        self.ranks = self.chance(0.5)

    def chance(self, probability):
        return self.random() < probability

    def some(self, probability, **choices):
        return {name.replace("_", "-"): self.choice(of) for name, of in choices.items() if self.chance(probability)}

    def headers(self):
        return self.some(0.3, colour=["red", "blue"], size=[1, 2], x_mark=[True])

    def queue_arguments(self, queue):
        arguments = self.some(
            0.25,
            x_max_length=[0, 2, Typed("s", 4)],
            x_max_length_bytes=[5, 12],
            x_overflow=["drop-head", "reject-publish", "reject-publish-dlx"],
            x_message_ttl=[0, 600_000, 600_000],
            x_queue_mode=["lazy"],
            x_single_active_consumer=[True],
        )
        if arguments.get("x-message-ttl") == 0:  # A known difference: a batch is refused before any of it expires.
            arguments["x-overflow"] = "drop-head"
        if self.ranks and self.chance(0.5):
            arguments["x-max-priority"] = self.choice([1, 3])
        if self.chance(0.5):
            arguments |= {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": f"dead-{queue}"}
        return arguments | self.some(
            0.02, x_expires=[0, "soon"], x_queue_mode=["lazy", "idle", 1], x_max_length=[-1, "1"], x_overflow=["odd"]
        )

    def policy(self, queue):
        # No overflow mode, a known difference: RabbitMQ applies a new limit before it looks at the new mode.
        definition = self.some(0.4, max_length=[1, 3], max_length_bytes=[8])
        if self.chance(0.5):
            definition |= {"dead-letter-exchange": "", "dead-letter-routing-key": f"dead-{queue}"}
        return {"queue": queue, "definition": definition | {"message-ttl": 900_000}}

    def binding(self):
        modes = ["all", "any", "all-with-x", "any-with-x"]
        arguments = self.headers() | self.some(0.3, x_match=modes)
        return {"routing_key": self.choice([*KEYS, "#", "a.*", "#.c"]), "arguments": arguments}

    def publish(self, step):
        properties = self.some(0.3, priority=[0, 1, 3, 9], expiration=["600000"] if self.ranks else ["0", "600000"])
        headers = self.headers() | self.some(0.1, CC=[["b"], ["c", "a.b"]], BCC=[["a"]])
        exchange = "" if self.chance(0.6) else self.choice(EXCHANGES)
        return {
            "exchange": exchange,
            "routing_key": self.choice(KEYS if exchange else QUEUES),
            "body": b"%d" % step,
            "mandatory": self.chance(0.5),
            "delivery_mode": self.choice([1, 2]),
            **properties,
            **({"headers": headers} if headers else {}),
        }


def operations(seed, count):
    """Yields (channel, method, arguments). A tag is an index into those that the channel holds."""
    dice = Dice(seed)
    shapes = {queue: {"durable": dice.chance(0.5), "arguments": dice.queue_arguments(queue)} for queue in QUEUES}
    for queue, shape in shapes.items():
        yield 0, "queue.declare", {"queue": queue, **shape}
    for step in range(count):
        queue, exchange, other = dice.choice(QUEUES), dice.choice(EXCHANGES), dice.choice(EXCHANGES)
        shape = shapes[queue] if dice.chance(0.8) else {"arguments": dice.queue_arguments(queue)}
        kind = {"type": dice.choice(["direct", "fanout", "topic", "headers"]), "auto_delete": dice.chance(0.2)}
        alternate = dice.some(0.3, alternate_exchange=["amq.fanout"])
        settle = {"tag": dice.randrange(8), "multiple": dice.chance(0.3)}
        consumer = {"consumer_tag": f"c{step}", "no_ack": dice.chance(0.2), "exclusive": dice.chance(0.2)}
        menu = [
            (35, "basic.publish", dice.publish(step)),
            (8, "queue.declare", {"queue": queue, "passive": dice.chance(0.1), **shape}),
            (4, "exchange.declare", {"exchange": exchange, "arguments": alternate, **kind}),
            (8, "queue.bind", {"queue": queue, "exchange": exchange, **dice.binding()}),
            (2, "queue.unbind", {"queue": queue, "exchange": exchange, "routing_key": dice.choice(KEYS)}),
            (3, "exchange.bind", {"source": exchange, "destination": other, **dice.binding()}),
            (1, "exchange.unbind", {"source": exchange, "destination": other, "routing_key": dice.choice(KEYS)}),
            (1, "exchange.delete", {"exchange": exchange, "if_unused": dice.chance(0.5)}),
            (1, "queue.delete", {"queue": queue, "if_unused": dice.chance(0.5), "if_empty": dice.chance(0.5)}),
            (1, "queue.purge", {"queue": queue}),
            (12, "basic.get", {"queue": dice.choice(QUEUES * 2 + DEAD), "no_ack": dice.chance(0.3)}),
            (3, "basic.qos", {"prefetch_count": dice.randrange(4), "shared": dice.chance(0.4)}),
            (4, "basic.consume", consumer),
            (2, "basic.cancel", {}),
            (4, "basic.ack", settle),
            (7, "basic.nack", {"requeue": dice.chance(0.5), **settle}),
            (2, "basic.reject", {"tag": settle["tag"], "requeue": dice.chance(0.5)}),
            (2, "basic.recover", {"requeue": True}),
            (6, "tx.commit", {}),
            (2, "tx.rollback", {}),
            (1, "policy", dice.policy(queue)),
            (1, "channel.close", {"code": 200}),
        ]
        _, method, arguments = dice.choices(menu, [weight for weight, _, _ in menu])[0]
        yield TRANSACTIONAL if method.startswith("tx.") else dice.randrange(CHANNELS), method, arguments


def describe(method):
    shown = {name: value for name, value in vars(method).items() if name not in ("header", "_")}
    shown.pop("multiple", None)
    if method.name == "basic.nack":
        del shown["requeue"]
    if hasattr(method, "header"):
        shown |= method.properties
        for death in shown.get("headers", {}).get("x-death", []):
            del death["time"]
            death.pop("original-expiration", None)  # A known difference: RabbitMQ sometimes leaves it out.
    return shown


class Session:
    """Channel N has one consumer at most, of queue N, so that the order of its deliveries is no matter of timing."""

    def __init__(self, broker):
        self.broker = broker
        self.unconfirmed = False
        self.receivers, self.transacting = {}, None
        self.observer = broker.raw().channel()
        for queue in DEAD:
            self.observer.queue(queue)
        self.channels, self.held, self.consumers = [None] * CHANNELS, [None] * CHANNELS, [None] * CHANNELS
        self.uncommitted = []
        for number in range(CHANNELS):
            self._reopen(number)

    def apply(self, number, name, arguments):
        """Returns the direct answer."""
        try:
            return self._apply(number, name, dict(arguments))
        except wire.Closed as closed:
            self._reopen(number)
            text = closed.reply_text.replace(self.broker.vhost, "V")
            return type(closed).__name__, closed.reply_code, text, closed.failed_method

    def observe(self, seen):
        """Brings `seen` up to date with the queues' counts and with what the channels were sent unasked."""
        for queue in QUEUES + DEAD:
            try:
                seen[queue] = describe(self.observer.call("queue.declare", queue=queue, passive=True))
            except wire.ChannelClosed as closed:
                seen[queue] = closed.reply_code
                self.observer = self.observer.connection.channel(1)
        for number, channel in enumerate(self.channels):
            channel.sync()
            for method in channel.take_set_aside():
                self._note(number, method)
                seen.setdefault((number, method.name), []).append(describe(method))

    def _apply(self, number, name, arguments):
        channel, held = self.channels[number], self.held[number]
        if number == TRANSACTIONAL:
            self._avoid_known_transactions(name, arguments)
        if name == "basic.publish":
            channel.publish(**arguments)
            channel.sync()
            self.unconfirmed = number != TRANSACTIONAL
            return None
        if arguments.get("requeue") and arguments.get("multiple", name == "basic.recover"):
            self._cancel_if_mixed(number)
        if name == "policy":
            return self.broker.set_policy(arguments["queue"], f"^{arguments['queue']}$", arguments["definition"])
        if name in ("basic.ack", "basic.nack", "basic.reject"):
            if not held:
                return None
            tag = held[arguments["tag"] % len(held)]
            channel.send(name, **arguments | {"tag": tag})
            settled = [each for each in held if each == tag or (each < tag and arguments.get("multiple"))]
            held[:] = [each for each in held if each not in settled]
            if number == TRANSACTIONAL:
                self.uncommitted += settled
            return channel.sync()
        if name == "basic.consume":
            arguments["queue"] = QUEUES[number]
            arguments["consumer_tag"] = self.consumers[number] or arguments["consumer_tag"]  # A second is refused.
        elif name == "basic.cancel":
            arguments["consumer_tag"], self.consumers[number] = self.consumers[number] or "none", None
        answer = channel.call(name, **arguments)
        if name == "basic.consume":
            channel.no_ack, self.consumers[number] = arguments["no_ack"], answer.consumer_tag
        elif name.startswith("tx."):
            held[:] = sorted(held + self.uncommitted) if name == "tx.rollback" else held
            self.uncommitted = []
        elif answer.name == "basic.get-ok" and not arguments["no_ack"]:
            held.append(answer.tag)
        elif name == "basic.recover":
            held.clear()
        elif name == "channel.close":
            self._reopen(number)
        return describe(answer)

    def _avoid_known_transactions(self, name, arguments):
        """Two known differences: a batch is delivered by priority, and a refused publish undoes the settles."""
        kind = {"basic.publish": "publish", "basic.ack": "settle", "basic.nack": "settle", "basic.reject": "settle"}
        if name not in kind:
            return
        arguments.pop("priority", None)
        if self.transacting != kind[name]:
            self.transacting = kind[name]
            self._apply(TRANSACTIONAL, "tx.commit", {})

    def _cancel_if_mixed(self, number):
        """A known difference: RabbitMQ requeues each consumer's deliveries apart, and delivers in between."""
        consumer = self.consumers[number]
        if consumer and any(self.receivers.get((number, tag)) != consumer for tag in self.held[number]):
            self._apply(number, "basic.cancel", {})

    def _note(self, number, method):
        if method.name in ("basic.ack", "basic.nack"):
            self.unconfirmed = False
        if method.name == "basic.deliver" and not self.channels[number].no_ack:
            self.held[number].append(method.tag)
            self.receivers[number, method.tag] = method.consumer_tag

    def _reopen(self, number):
        if self.channels[number]:
            self.channels[number].connection.drop()
        self.channels[number], self.held[number] = self.broker.raw().channel(), []
        self.consumers[number] = None
        if number == TRANSACTIONAL:
            self.uncommitted = []
        self.channels[number].call("tx.select" if number == TRANSACTIONAL else "confirm.select")


def observe_until_alike(sessions, seconds=5):
    """Much happens after its cause has been answered, so two brokers differ only if they go on differing."""
    seen, earlier = [{} for _ in sessions], None
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for session, its in zip(sessions, seen, strict=True):
            session.observe(its)
        if seen[0] == seen[1] and repr(seen) == earlier and not any(session.unconfirmed for session in sessions):
            break
        earlier = repr(seen)
    return seen
