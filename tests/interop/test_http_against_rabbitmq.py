"""Sends the same random requests and definitions to Warren and to RabbitMQ, and moves a vhost from one to the other."""

import json
import os

import pytest
import random_definitions
from amqp_broker import Broker
from known_differences import crashes_rabbitmqs_queues, is_known_difference
from random_definitions import USER

from support import path_of, wait_for

REQUESTS = 150
LATER_QUEUES = ["a.{}", "b.{}.c", "{}", "é {}"]

pytestmark = pytest.mark.parametrize("seed", range(1, int(os.environ.get("SEEDS", "20")) + 1))


@pytest.fixture(params=["RABBITMQ", "RABBITMQ4"])
def rabbitmq(request):
    if f"{request.param}_AMQP_URL" not in os.environ:
        pytest.skip(f"{request.param}_AMQP_URL is not set")
    with Broker(os.environ[f"{request.param}_AMQP_URL"], os.environ[f"{request.param}_HTTP_URL"]) as broker:
        broker.version = broker.api.get("overview")["rabbitmq_version"]
        yield broker


@pytest.fixture
def warren(shared_cluster):
    with Broker(shared_cluster[0].amqp_url, shared_cluster[0].http_url) as broker:
        yield broker


def send(broker, method, collection, rest=(), body=None):
    return broker.api.request(method, path_of(collection, broker.vhost, *rest), body)


def topology(broker):
    """The queues, exchanges and bindings of its export, each as text."""
    export = send(broker, "GET", "definitions").json()
    for queue in export["queues"]:
        queue["type"] = queue["arguments"].pop("x-queue-type", "classic")
    return {
        json.dumps([section, entry], sort_keys=True)
        for section in ("queues", "exchanges", "bindings")
        for entry in export[section]
    }


def policies_in_force(broker):
    queues = send(broker, "GET", "queues").json()
    return {queue["name"]: (queue["type"], queue.get("policy"), queue.get("operator_policy")) for queue in queues}


def alternates_by_policy(broker):
    given = {
        each["name"]: each["definition"].get("alternate-exchange") for each in send(broker, "GET", "policies").json()
    }
    exchanges = send(broker, "GET", "exchanges").json()
    return {each["name"]: given.get(each.get("policy")) for each in exchanges}


def test_the_api_answers_as_rabbitmqs_does(warren, rabbitmq, seed):
    users = {broker: broker.add_user()[0] for broker in (warren, rabbitmq)}

    def send_to_both(method, collection, rest, body=None):
        for broker, user in users.items():
            yield send(broker, method, collection, [user if part == USER else part for part in rest], body)

    for method, collection, rest, body in random_definitions.requests(seed, REQUESTS):
        ours, theirs = send_to_both(method, collection, rest, body)
        if ours.status_code == theirs.status_code:
            continue
        answers = f"{ours.status_code} {ours.text}, but {theirs.status_code} {theirs.text}"
        assert is_known_difference(collection, body, ours, theirs), f"{method} {collection} {rest} {body}: {answers}"
        if method == "PUT" and ours.ok != theirs.ok:  # Only one of the two has made it, perhaps without a line break.
            drops_line_breaks = collection in ("queues", "exchanges")
            list(send_to_both("DELETE", collection, [rest[0].strip("\n")] if drops_line_breaks else rest))
    assert topology(warren) == topology(rabbitmq)


def test_what_rabbitmq_imports_warren_imports(warren, rabbitmq, seed):
    for section, entry in random_definitions.entries(seed):
        file = {"rabbit_version": rabbitmq.version, section: [entry]}
        before = send(rabbitmq, "GET", "definitions").json()[section]
        send(rabbitmq, "POST", "definitions", body=file)
        if send(rabbitmq, "GET", "definitions").json()[section] != before:
            ours = send(warren, "POST", "definitions", body=file)
            assert ours.ok, f"{file}: {ours.text}"


def test_a_moved_vhost_is_the_same_or_a_warning_says_how_not(warren, rabbitmq, seed):
    for section, entry in random_definitions.entries(seed):
        if not crashes_rabbitmqs_queues(entry):
            send(rabbitmq, "POST", "definitions", body={section: [entry]})
    export = send(rabbitmq, "GET", "definitions").json()
    imported = send(warren, "POST", "definitions", body=export)
    assert imported.ok, imported.text
    warnings = imported.json()["warnings"] if imported.content else []
    print(json.dumps(export), *warnings, sep="\n")

    for section, entry in map(json.loads, topology(rabbitmq) ^ topology(warren)):
        subject = f"'{entry['destination' if section == 'bindings' else 'name']}' in vhost"
        assert any(subject in warning for warning in warnings), f"{entry} differs without a warning"

    for broker in (warren, rabbitmq):
        for name in LATER_QUEUES:
            for kind in ("classic", "quorum"):
                body = {"durable": True, "arguments": {"x-queue-type": kind}}
                assert send(broker, "PUT", "queues", [name.format(kind)], body).ok
    for observe in (policies_in_force, alternates_by_policy):
        ours = observe(warren)

        def agrees(observe=observe, ours=ours):
            theirs = observe(rabbitmq)
            assert ours == {name: theirs.get(name) for name in ours}
            return True

        wait_for(agrees)  # RabbitMQ shows a queue's policy only with its next statistics.
