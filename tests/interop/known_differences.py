"""The answers of the HTTP API that differ from RabbitMQ's on purpose. docs/compatibility.md has a row for each."""

import re

# Warren's reasons for refusing what RabbitMQ accepts.
ONLY_WARREN_REFUSES = [
    r"must be 1 to 255 bytes long|text of up to 255 bytes|longer than 255 bytes",
    r"'priority' must be a whole number",
    r"must be a whole number.*, not (\d{10,}|[\d.]+e\+\d+|-5)\"",
    r"arg 'x-quorum-initial-group-size'.* is too large",
    r"is for a feature of RabbitMQ that Warren does not have",
    r"arg 'x-(cache-size|delivery-limit|queue-master-locator|queue-leader-locator)'|x-cache-size",
]

# RabbitMQ's reasons for refusing what Warren accepts. Some hold for one of its releases only.
ONLY_RABBITMQ_REFUSES = [
    r"apply-to '(classic|quorum)_queues' unrecognised",
    r"ha-mode.* are not recognised policy settings",
    r"should be a number, actually was <<\\\"5",
    r"-1 is not a valid delivery limit",
    r"invalid arg 'x-(delivery-limit|queue-master-locator|queue-leader-locator)' .* of queue type",
]


def beyond_64_bits(value):
    if isinstance(value, dict):
        return any(map(beyond_64_bits, value.values()))
    return isinstance(value, int) and value >= 2**63


def crashes_rabbitmqs_queues(entry):
    """Whether it is a policy whose `expires` is beyond Erlang's timers. A classic queue then reports no policy."""
    expires = entry.get("value", entry).get("definition", {}).get("expires")
    return isinstance(expires, int) and expires >= 2**62


def is_known_difference(collection, body, ours, theirs):
    if theirs.status_code == 500:  # RabbitMQ 4.2 fails to word an error about a name that is not ASCII.
        return not ours.ok
    if ours.ok and theirs.ok:
        return collection == "topic-permissions"
    if theirs.ok:
        return beyond_64_bits(body) or any(re.search(reason, ours.text) for reason in ONLY_WARREN_REFUSES)
    return ours.ok and any(re.search(reason, theirs.text) for reason in ONLY_RABBITMQ_REFUSES)
