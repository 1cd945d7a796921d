"""The preview of a move says how many messages will go and how many will stay, and the move then does that."""

import random
from contextlib import closing

import pika
import pytest
from http_site import Site, eventually, has

from support import wait_for


def preview_move(site, body):
    path = "/api/" + site.at("queues", "parked", "move")
    return site.api.post("preview", {"method": "POST", "path": path, "body": body})["consequences"]


def total(consequences, kind):
    found = [each for each in consequences if each["kind"] == kind]
    assert all(each["precision"] == "exact" for each in found), found
    return sum(each["messages"] for each in found)


def move(site, body):
    job = site.api.post(site.at("queues", "parked", "move"), body)["id"]
    return wait_for(lambda: (shown := site.api.get(f"jobs/{job}"))["state"] != "running" and shown, "the move to end")


@pytest.mark.parametrize("seed", range(8))
def test_a_move_does_what_its_preview_counted(site, seed):
    chance = random.Random(seed)
    site.queue("parked", node=1)
    site.exchange("shop")
    for name, keys in [("a", ["a", "both"]), ("b", ["both"])]:
        limit = chance.choice([{}, {"x-max-length": chance.randint(1, 9)}, {"x-max-length": 3}])
        site.queue(name, limit | {"x-overflow": chance.choice(["drop-head", "reject-publish"])}, node=2)
        site.publish(name)
        for key in keys:
            site.bind("shop", name, key)
    site.bind("amq.fanout", "parked")
    channel = site.channel()
    for _ in range(20):
        headers = {"urgent": True} if chance.random() < 0.7 else {}
        key = chance.choice(["a", "both", "lost"])
        channel.basic_publish("amq.fanout", key, b"12345", pika.BasicProperties(headers=headers))
    body = {"to": [{"queue": "a"}, {"exchange": "shop"}][seed % 2]}
    body |= chance.choice([{}, {"limit": 4}]) | chance.choice([{}, {"filter": {"header": "urgent"}}])

    foretold = preview_move(site, body)
    has(move(site, body), moved=total(foretold, "messages_moved"), stayed=total(foretold, "messages_stay"))


def test_a_limit_in_bytes_is_weighed_message_by_message(site):
    site.queue("parked")
    site.queue("small", {"x-max-length-bytes": 10})
    for payload in ["four", "far too large", "four", "four"]:
        site.publish("parked", payload)
    site.await_queue("small", messages=0)

    body = {"to": {"queue": "small"}}
    assert [each["text"] for each in preview_move(site, body)] == [
        "2 messages will stay in queue 'parked': there is no room now in queue 'small'.",
        "2 messages will be moved out of queue 'parked'.",
    ]
    has(move(site, body), moved=2, stayed=2)
    # Release 0.1 counted moved messages as acknowledged. Only the account tells them apart.
    eventually(lambda: has(site.api.queue("parked", site.vhost)["message_stats"], ack=2))
    has(site.api.queue("parked", site.vhost)["account"]["left"], moved=2, acknowledged=0)


def test_a_move_warns_of_its_targets_ttl_and_the_command_shows_that(site):
    site.queue("parked")
    site.queue("brief", {"x-message-ttl": 0})
    site.fill("parked", 3)
    site.await_queue("brief", messages=0)

    shown = site.cluster[0].cli("move", "parked", "--vhost", site.vhost, "--to-queue", "brief", "--dry-run").stdout
    assert shown.splitlines() == [
        "Loss: The moved messages will fall under the message-ttl of queue 'brief'.",
        "3 messages will be moved out of queue 'parked'.",
        "Nothing was changed.",
    ]
    assert site.api.queue("parked", site.vhost)["messages"] == 3


def losses(site, method, path, body=None):
    found = site.api.post("preview", {"method": method, "path": "/api/" + path, "body": body})["consequences"]
    return [each["text"] for each in found if each["severity"] == "loss"]


def test_messages_are_followed_into_a_queue_that_will_not_keep_them(site):
    site.queue("parked", {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "brief"})
    site.queue("brief", {"x-message-ttl": 0})
    site.queue("idle", {"x-expires": 600_000})
    site.fill("parked", 8)
    site.await_queue("brief", messages=0)
    site.await_queue("idle", messages=0)

    assert losses(site, "POST", site.at("queues", "parked", "move"), {"to": {"queue": "idle"}}) == [
        "If left unused, queue 'idle' will be deleted with the moved messages."
    ]
    (loss,) = losses(site, "PUT", site.at("policies", "none"), {"pattern": "^parked$", "definition": {"max-length": 0}})
    assert "8 messages will be dropped from queue 'brief', as soon as they arrive" in loss


def test_deleting_a_full_dead_letter_queue_counts_the_letters_that_wait_for_it(site):
    site.queue("full", {"x-max-length": 2, "x-overflow": "reject-publish"})
    site.queue("orders", {"x-max-length": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "full"})
    for _ in range(10):
        site.publish("orders")
    eventually(lambda: has(site.api.queue("orders", site.vhost)["account"]["here"], leaving=8))

    found = losses(site, "DELETE", site.at("queues", "full"))
    assert any("8 messages will be dropped from queue 'orders'" in text for text in found), found


def test_at_level_1_a_move_fills_a_limited_queue_and_drops_nothing(start_cluster):
    with closing(Site(start_cluster(2, env={"WARREN_HOLD_LEVEL": "true"}))) as site:
        site.queue("parked")
        site.queue("orders", {"x-max-length": 5, "x-delivery-limit": 0}, node=1)
        site.fill("parked", 20)

        has(move(site, {"to": {"queue": "orders"}, "limit": 2}), state="done", moved=2)
        has(move(site, {"to": {"queue": "orders"}}), state="failed", moved=3)
        site.await_queue("parked", messages=15)
        site.await_queue("orders", messages=5)

        site.connect(1).channel().basic_get("orders")
        site.await_queue("orders", messages_unacknowledged=1)
        answer = site.api.post("preview", {"method": "DELETE", "path": "/api/connections/username/guest"})
        assert [each["messages"] for each in answer["consequences"] if each["kind"] == "messages_dropped"] == [1]
