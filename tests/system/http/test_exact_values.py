"""64-bit integers, decimals and bytes stay what they are in the API, and from one cluster to another."""

from decimal import Decimal

import pika
import pytest
from http_site import has, message

LONG = 1234567890123456789
VALUES = {"id": LONG, "mark": b"\xff\x00", "price": Decimal("-1.5"), "nested": {"list": [1, b"ok"]}}
EXACT = {
    "mark": {"binary": "ff00"},
    "price": {"decimal": "-1.5"},
    "nested": {"table": {"list": [1, {"binary": "6f6b"}]}},
}


def test_bindings_match_the_same_headers_after_export_and_import(site, api, node):
    channel = site.channel()
    channel.exchange_declare("sorter", "headers", durable=True, arguments=VALUES)
    for name, value in VALUES.items():
        channel.queue_declare(name, durable=True, arguments={name: value})
        channel.queue_bind(name, "sorter", "", {name: value})
    site.policy("long", "^id$", {"max-length-bytes": LONG})

    exported = api.get(site.at("definitions"))
    [mark] = [binding for binding in exported["bindings"] if binding["destination"] == "mark"]
    has(mark, arguments={"mark": "Not UTF-8, base64 is: /wA="}, exact_arguments={"mark": {"binary": "ff00"}})
    has(exported["exchanges"][0], exact_arguments=EXACT)
    assert ["exact_arguments" in queue for queue in exported["queues"]] == [False, True, True, True]

    assert node.api.post("definitions/%2F", exported) is None
    assert node.api.get("definitions/%2F") == exported
    with node.connect() as connection:
        copy = connection.channel()
        copy.confirm_delivery()
        copy.basic_publish("sorter", "", b"all", pika.BasicProperties(headers=VALUES))
        near = {"id": LONG + 1, "mark": mark["arguments"]["mark"], "price": Decimal("1.5")}
        copy.basic_publish("sorter", "", b"none", pika.BasicProperties(headers=near))
        assert [copy.queue_declare(name, passive=True).method.message_count for name in VALUES] == [1, 1, 1, 1]

    # Importing into the original must find each binding there already, and not add a look-alike.
    api.post(site.at("definitions"), exported)
    assert api.get(site.at("definitions")) == exported


def test_headers_are_published_and_shown_exactly(site, api):
    site.queue("q")
    body = message("q", properties={"headers": {"id": LONG}}, exact_headers=EXACT)
    api.post(site.at("exchanges", "amq.default", "publish"), body)

    [browsed] = api.get(site.at("queues", "q", "messages"))["items"]
    assert (browsed["properties"]["headers"]["id"], browsed["exact_headers"]) == (LONG, EXACT)
    assert site.channel().basic_get("q", auto_ack=True)[1].headers == VALUES


@pytest.mark.parametrize(
    ("exact", "cause"),
    [
        ({"binary": "f"}, "hexadecimal digits"),
        ({"decimal": "1e3"}, "written like -1.50"),
        ({"decimal": "3000000000"}, "32-bit"),
        ({"money": "1"}, "'money' is none of"),
        ({"decimal": 1.5}, "names its type"),
        ({"decimal": "2.5"}, "one value in arguments and another in exact_arguments"),
    ],
)
def test_a_wrong_exact_value_is_refused_with_its_cause(site, api, exact, cause):
    queue = {"name": "q", "arguments": {"price": 1.5}, "exact_arguments": {"price": exact}}
    for method, where, body in [("PUT", ("queues", "q"), queue), ("POST", ("definitions",), {"queues": [queue]})]:
        reason = api.expect(400, method, site.at(*where), body).json()["reason"]
        assert "'price'" in reason and cause in reason


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x-message-ttl": -1}, "it cannot be negative, and -1 is"),
        ({"x-expires": 0}, "it must be 1 or more, not 0"),
        ({"x-max-priority": 256}, "it must be 255 or less, not 256"),
        ({"x-max-length": 1.5}, "it must be a whole number"),
        ({"x-overflow": "spill"}, "it must be drop-head, reject-publish or reject-publish-dlx"),
        ({"x-dead-letter-routing-key": "k"}, "it needs a dead-letter exchange, x-dead-letter-exchange"),
        ({"x-max-age": "1D"}, "a classic queue does not take it"),
    ],
)
def test_people_are_refused_in_words_and_not_in_erlang(site, api, arguments, words):
    reason = api.expect(400, "PUT", site.at("queues", "q"), {"arguments": arguments}).json()["reason"]
    assert reason == f"invalid arg '{next(iter(arguments))}' for queue 'q' in vhost '{site.vhost}': {words}"
