"""Random definitions from a seed, with odd names, extreme numbers, overlapping policies and both types of queue."""

import random

PLAIN_NAMES = ["a", "a.q", "a.b.c", "b-1", "b.c", "orders"]
ODD_NAMES = [" pad ", "café", "a/b", "50%", "a+b c", "q?#&", '"\\', "jobs\n", "日本", "n" * 255, "n" * 256, "amq.x"]
PATTERNS = ["", ".*", r"^a\.", "^a", "^b", r"\.c$", r"^[\w-.]+$", r"^(?!amq\.)", "é", "(?i)^ORDERS$", r"\y|^b"]
USER = "USER"  # Stands for a user that the run has made.
BAD_PATTERNS = ["*", "(", r"[a-\d]"]

# No time is short, or a queue would expire in the middle of a run.
HOUR, TEN_YEARS = 3_600_000, 315_360_000_000
EXTREMES = [-1, -5, 0, 2**31, 2**32, TEN_YEARS, TEN_YEARS + 1, 2**63 - 1, 2**63, 2**70, 1.5, "5", True, None, [], {}]
WORDS = ["", "odd", "n" * 256, 1, True, None]

COUNTS = [0, 5, 1000]
OVERFLOWS = ["drop-head", "reject-publish", "reject-publish-dlx"]
LIMITS = {"message-ttl": [HOUR], "expires": [HOUR, 2 * HOUR], "max-length": COUNTS, "max-length-bytes": COUNTS}
OPERATOR_KEYS = LIMITS | {"delivery-limit": COUNTS, "max-in-memory-length": COUNTS}
QUEUE_SETTINGS = OPERATOR_KEYS | {
    "overflow": OVERFLOWS,
    "dead-letter-exchange": ["", "dead"],
    "dead-letter-routing-key": ["dead"],
    "dead-letter-strategy": ["at-least-once"],
    "queue-mode": ["lazy"],
    "queue-version": [2],
    "queue-master-locator": ["min-masters"],
    "queue-leader-locator": ["balanced"],
    "max-age": ["1h"],
}
POLICY_KEYS = QUEUE_SETTINGS | {"alternate-exchange": ["amq.fanout"]}
QUEUE_ARGUMENTS = {f"x-{key}": values for key, values in QUEUE_SETTINGS.items()} | {
    "x-max-priority": [0, 9, 255, 256],
    "x-single-active-consumer": [True, False],
    "x-quorum-initial-group-size": [1, 3],
    "x-cache-size": [100],
    "x-max-lenght": [1],
    "owner": ["billing", {"team": ["a", 1]}],
}
MIRRORING = [
    {"ha-mode": "all"},
    {"ha-mode": "all", "ha-sync-mode": "automatic", "ha-sync-batch-size": 50},
    {"ha-mode": "exactly", "ha-params": 2},
    {"ha-mode": "exactly", "ha-params": 2**40},
]
FEDERATION_KEYS = ["federation-upstream", "federation-upstream-set", "federation-upstream-pattern"]
EXCHANGE_TYPES = ["direct", "fanout", "topic", "headers", "x-consistent-hash"]


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def name(self):
        return self.choice(ODD_NAMES if self.chance(0.3) else PLAIN_NAMES)

    def value(self, usual):
        if not self.chance(0.15):
            return self.choice(usual)
        return self.choice(WORDS if isinstance(usual[0], str) else EXTREMES)

    def settings(self, table, counts):
        keys = self.sample(sorted(table), self.choice(counts))
        # RabbitMQ 3.10 can spin for ever on a master locator that is not text.
        return {key: table[key][0] if key.endswith("master-locator") else self.value(table[key]) for key in keys}

    def queue(self):
        arguments = self.settings(QUEUE_ARGUMENTS, [0, 0, 1, 1, 2])
        if self.chance(0.5):
            arguments["x-queue-type"] = self.choice(["quorum", "quorum", "classic"])
        return {"durable": self.chance(0.9), "auto_delete": self.chance(0.1), "arguments": arguments}

    def exchange(self):
        arguments = self.settings({"alternate-exchange": ["amq.fanout"], "hash-header": ["h"]}, [0, 0, 1])
        flags = {"durable": self.chance(0.8), "auto_delete": False, "internal": self.chance(0.1)}
        return {"type": self.choice(EXCHANGE_TYPES), "arguments": arguments, **flags}

    def binding(self):
        arguments = self.settings({"x-match": ["all", "any-with-x"], "size": [1, 2.5]}, [0, 0, 0, 1])
        return {"routing_key": self.choice(["", "1", "20", "0", "a.#", "~", "a b/é"]), "arguments": arguments}

    def policy(self, is_operators):
        definition = self.settings(OPERATOR_KEYS if is_operators else POLICY_KEYS, [1, 1, 2])
        if not is_operators and self.chance(0.3):
            definition |= self.choice(MIRRORING)
        scopes = ["all", "all", "queues", "queues", "exchanges", "classic_queues", "quorum_queues"]
        return {
            "pattern": self.choice(BAD_PATTERNS if self.chance(0.05) else PATTERNS),
            "apply-to": self.choice(scopes),
            "priority": self.choice([-1, 0.5, 1.5, 2**63 - 1, 2**70] if self.chance(0.15) else [0, 0, 1, 2]),
            "definition": definition,
        }


def entries(seed):
    """Yields (section, entry) for one vhost, each after those that it refers to. Many are invalid."""
    dice = Dice(seed)
    for number in range(12):
        yield "policies", {"name": f"{dice.choice(ODD_NAMES[:7])}{number}", **dice.policy(False)}
    for number in range(4):
        yield "parameters", {"component": "operator_policy", "name": f"o{number}", "value": dice.policy(True)}
    limits = {"max-connections": dice.value([100])}
    yield "parameters", {"component": "vhost-limits", "name": "limits", "value": limits}
    for _ in range(5):
        yield "exchanges", {"name": dice.name(), **dice.exchange()}
    for _ in range(14):
        yield "queues", {"name": dice.name(), **dice.queue()}
    for _ in range(10):
        ends = {"source": dice.choice([dice.name(), "amq.topic", "amq.headers"]), "destination": dice.name()}
        yield "bindings", {"destination_type": dice.choice(["queue", "queue", "exchange"]), **ends, **dice.binding()}
    for key in FEDERATION_KEYS:  # No upstream has that name, so no link starts.
        policy = dice.policy(False)
        yield "policies", {"name": key, **policy, "definition": policy["definition"] | {key: "nowhere"}}


def requests(seed, count):
    """Yields (method, collection, the path after the vhost, body)."""
    dice = Dice(seed)
    for _ in range(count):
        name = dice.name()
        ends = ("e", dice.choice([dice.name(), "amq.topic", "amq.headers", "amq.default"]), dice.choice("qqe"), name)
        limit = (dice.choice(["max-connections", "max-connections", "max-odd"]),)
        rights = {"configure": ".*", "write": ".*", "read": dice.choice(PATTERNS + BAD_PATTERNS)}
        menu = [
            (10, "PUT", "queues", (name,), dice.queue()),
            (5, "PUT", "exchanges", (name,), dice.exchange()),
            (6, "POST", "bindings", ends, dice.binding()),
            (6, "PUT", "policies", (name,), dice.policy(False)),
            (2, "PUT", "operator-policies", (name,), dice.policy(True)),
            (1, "PUT", "vhost-limits", limit, {"value": dice.value([100])}),
            (1, "PUT", "permissions", (USER,), rights),
            (1, "PUT", "topic-permissions", (USER,), {"exchange": name, **rights}),
            (3, "GET", dice.choice(["queues", "exchanges", "policies"]), (name,), None),
            (1, "GET", "bindings", ends, None),
            (4, "DELETE", dice.choice(["queues", "exchanges", "policies", "operator-policies"]), (name,), None),
            (1, "DELETE", "queues", (name, "contents"), None),
            (1, "DELETE", "bindings", (*ends, dice.choice(["~", "1", "a.%23"])), None),
        ]
        _, method, collection, rest, body = dice.choices(menu, [weight for weight, *_ in menu])[0]
        if method == "POST" and None in body["arguments"].values():
            continue  # A known difference: RabbitMQ answers 500, and Warren makes the binding.
        yield method, collection, rest, body
