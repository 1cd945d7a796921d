"""Each queue's account of its messages, in the API and the metrics, and the warning about dead letters."""

import pika
import pytest
import requests

from support import wait_for

TO_DEAD = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}


def account_of(site, queue):
    """Without its zeros. It must balance whenever it is read."""
    account = wait_for(lambda: site.api.queue(queue, site.vhost)["account"], "an account")
    sums = {part: sum(account[part].values()) for part in ("came", "here", "left")}
    assert sums["came"] == sums["here"] + sums["left"], account
    del account["since"]
    used = {part: {name: count for name, count in counts.items() if count} for part, counts in account.items()}
    return {part: counts for part, counts in used.items() if counts}


def await_account(site, queue, **expected):
    def probe():
        assert account_of(site, queue) == expected
        return True

    wait_for(probe, f"the account of {queue}")


def test_the_api_and_the_metrics_name_each_way_out(site):
    site.declare("dead")
    site.declare("spare")
    site.declare("q", TO_DEAD | {"x-max-length": 10, "x-delivery-limit": 0})
    site.fill("q", 14)
    for settle in (site.channel.basic_ack, site.channel.basic_nack, lambda tag: site.channel.basic_reject(tag, False)):
        settle(site.take("q", auto_ack=False)[0].delivery_tag)
    site.take("q", auto_ack=False)
    site.ended(site.move("q", to={"queue": "spare"}, limit=2))
    site.channel.queue_purge("q")
    site.fill("q", 3, expiration="0")

    died = {"over_limit": 4, "delivery_limit": 1, "rejected": 1, "expired": 3}
    left = died | {"acknowledged": 1, "moved": 2, "purged": 4}
    await_account(site, "q", came={"received": 17}, here={"unacknowledged": 1}, left=left, dead_lettered=died)
    await_account(site, "dead", came={"received": 9}, here={"ready": 9})
    exposed = requests.get(f"{site.cluster[0].http_url}/metrics", auth=("guest", "guest")).text.splitlines()
    labels = f'vhost="{site.vhost}",queue="q"'
    assert f"warren_queue_messages_received_total{{{labels}}} 17" in exposed
    assert f'warren_queue_messages_left_total{{{labels},cause="purged"}} 4' in exposed
    assert f'warren_queue_messages_left_total{{{labels},cause="expired",fate="dead_lettered"}} 3' in exposed


@pytest.mark.parametrize(
    "exchange, key, warning",
    [
        ("absent", None, "The dead-letter exchange 'absent' does not exist"),
        ("amq.fanout", None, "The dead-letter exchange 'amq.fanout' routes to no queue"),
        ("amq.direct", "other", "The dead-letter exchange 'amq.direct' routes 'other' to no queue"),
        ("", "absent", "The dead-letter queue 'absent' does not exist"),
    ],
)
def test_dead_letters_that_reach_no_queue_are_warned_of_and_counted_as_dropped(site, exchange, key, warning):
    site.declare("dead")
    site.channel.queue_bind("dead", "amq.direct", "bound")
    site.declare("q", {"x-dead-letter-exchange": exchange} | ({"x-dead-letter-routing-key": key} if key else {}))
    site.fill("q", 2, expiration="0")

    await_account(site, "q", came={"received": 2}, left={"expired": 2}, dropped={"expired": 2})
    shown = site.api.queue("q", site.vhost)
    assert shown["dead_letter_warning"] == f"{warning}, so dead letters are dropped."
    assert shown["message_stats"]["dead_letter"] == 0


def test_a_route_that_some_dead_letters_can_take_is_not_warned_of(site):
    site.declare("dead")
    site.channel.queue_bind("dead", "amq.direct", "bound")
    site.channel.queue_bind("dead", "amq.headers", arguments={"kind": "order"})
    site.exchange("unbound", "direct", {"alternate-exchange": "amq.direct"})
    for number, (exchange, key) in enumerate([("amq.direct", None), ("amq.headers", "any"), ("unbound", "bound")]):
        keyed = {"x-dead-letter-routing-key": key} if key else {}
        site.declare(f"q{number}", {"x-dead-letter-exchange": exchange} | keyed)
        assert site.api.queue(f"q{number}", site.vhost)["dead_letter_warning"] is None


@pytest.mark.parametrize("overflow, fate", [("reject-publish", "dropped"), ("reject-publish-dlx", "dead_lettered")])
def test_refused_and_duplicate_publishes_are_in_the_account(site, overflow, fate):
    site.declare("dead")
    site.declare("q", TO_DEAD | {"x-max-length": 1, "x-overflow": overflow, "x-message-deduplication": True})
    site.publish("q", "first", message_id="1")
    site.publish("q", "again", message_id="1")
    with pytest.raises(pika.exceptions.NackError):
        site.publish("q", "second", message_id="2")

    left = {"duplicate": 1, "refused": 1}
    await_account(site, "q", came={"received": 3}, here={"ready": 1}, left=left, **{fate: {"refused": 1}})
