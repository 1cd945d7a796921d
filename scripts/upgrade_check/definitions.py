"""Objects of every kind, in a vhost of their own, and the check that none has changed."""

from typing import Any

from support import Node

PASSWORD = "a long secret"
EVERYTHING = {"configure": ".*", "write": ".*", "read": ".*"}
HOME_OF_UNMIRRORED = "n2"
HOUR_MS = 3_600_000


def dead_letters_to(queue: str) -> dict[str, Any]:
    return {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}


QUEUES: dict[str, dict[str, Any]] = {
    "orders": {},
    "unmirrored": {},
    "two-copies": {},
    "quorum": {"x-queue-type": "quorum"},
    "large": {},
    "transient": {},
    "ranked": {"x-max-priority": 9},
    "bounded": {"x-max-length": 2, "x-overflow": "reject-publish", "x-single-active-consumer": True},
    "long-lived": {"x-message-ttl": HOUR_MS, "x-expires": HOUR_MS},
    "short-lived": {"x-message-ttl": 5000, **dead_letters_to("expired")},
    "expired": {},
    "once": {"x-message-deduplication": True, "x-cache-ttl": HOUR_MS},
    "counted": {"x-delivery-limit": 5},
    "retried": {"x-delayed-retry-min": HOUR_MS, "x-delayed-retry-max": HOUR_MS},
    "rejecting": dead_letters_to("rejected"),
    "rejected": {},
    "reminders": {},
    "moving": {},
    "moved": {},
    "routed": {},
    "unrouted": {},
    "lane-0": {},
    "lane-1": {},
}

EXCHANGES: dict[str, tuple[str, dict[str, Any]]] = {
    "direct": ("direct", {"alternate-exchange": "alternate"}),
    "alternate": ("fanout", {}),
    "fanout": ("fanout", {}),
    "topic": ("topic", {}),
    "headers": ("headers", {}),
    "hashed": ("x-consistent-hash", {}),
    "sharded": ("x-modulus-hash", {}),
    "later": ("x-delayed-message", {"x-delayed-type": "fanout"}),
}

BINDINGS: dict[str, dict[str, Any]] = {
    "direct/q/routed": {"routing_key": "eu.lamps"},
    "alternate/q/unrouted": {},
    "topic/q/routed": {"routing_key": "eu.#"},
    "fanout/e/topic": {},
    "headers/q/routed": {"arguments": {"x-match": "all", "till": 7}},
    "hashed/q/lane-0": {"routing_key": "1"},
    "hashed/q/lane-1": {"routing_key": "2"},
    "later/q/reminders": {},
}

POLICIES: dict[str, dict[str, Any]] = {
    "everywhere": {"pattern": "", "definition": {"ha-mode": "all"}},
    "two": {"pattern": "^two-", "priority": 1, "definition": {"ha-mode": "exactly", "ha-params": 2}},
    "one": {"pattern": "^unm", "priority": 1, "definition": {"ha-mode": "nodes", "ha-params": [HOME_OF_UNMIRRORED]}},
    "shards": {"pattern": "^sharded$", "priority": 1, "apply-to": "exchanges", "definition": {"shards-per-node": 1}},
}


def define(node: Node, name: str) -> None:
    """The vhost, its user and a global parameter all get this name."""
    api = node.api
    api.put(f"vhosts/{name}", {"description": "Lamps and desks", "tags": ["production"]})
    api.put(f"users/{name}", {"password": PASSWORD, "tags": ["management"]})
    api.put(f"permissions/{name}/{name}", EVERYTHING)
    api.put(f"topic-permissions/{name}/{name}", {"exchange": "topic", "write": "^eu", "read": ".*"})
    api.put(f"vhost-limits/{name}/max-queues", {"value": 100})
    api.put(f"user-limits/{name}/max-channels", {"value": 50})
    api.put(f"global-parameters/{name}", {"value": {"region": "north"}})
    api.put(f"operator-policies/{name}/cap", {"pattern": "^orders$", "definition": {"max-length": 1000}})
    for policy, body in POLICIES.items():
        api.put(f"policies/{name}/{policy}", body)
    for queue, arguments in QUEUES.items():
        api.put(f"queues/{name}/{queue}", {"durable": True, "arguments": arguments})
    for exchange, (kind, arguments) in EXCHANGES.items():
        api.put(f"exchanges/{name}/{exchange}", {"type": kind, "durable": True, "arguments": arguments})
    for path, body in BINDINGS.items():
        api.post(f"bindings/{name}/e/{path}", body)


def export(node: Node, name: str) -> list[tuple[str, dict[str, Any]]]:
    """What define() made, as (section, entry)."""
    sections = {section: value for section, value in node.api.get("definitions").items() if isinstance(value, list)}
    entries = [(section, entry) for section, entries in sections.items() for entry in entries]
    return [(section, entry) for section, entry in entries if name in (entry.get("vhost"), entry.get("name"))]


def check_kept(node: Node, name: str, before: list[tuple[str, dict[str, Any]]]) -> None:
    """Fields that only one of two releases exports are not compared."""
    now = export(node, name)
    assert len(now) == len(before), f"{node.name} has {len(now)} definitions of {name}, not {len(before)}"
    for section, entry in before:
        kept = any(
            section == other_section and all(entry[field] == other[field] for field in entry.keys() & other.keys())
            for other_section, other in now
        )
        assert kept, f"{node.name} has lost or changed {entry} in {section}"
