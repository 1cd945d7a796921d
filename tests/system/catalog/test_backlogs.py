"""Browsing and moving messages."""

import pytest

from support import wait_for


def payloads(page):
    return [item["payload"] for item in page["items"]]


def test_browsing_pages_through_a_queue_and_changes_nothing(site):
    site.declare("q")
    sent = site.fill("q", 25)
    pages = [site.browse("q", limit=10)]
    while pages[-1]["next"]:
        pages.append(site.browse("q", limit=10, after=pages[-1]["next"]))
    assert [payloads(page) for page in pages] == [sent[:10], sent[10:20], sent[20:]]
    assert [(each["payload"], each["redelivered"]) for each in site.get_all("q")] == [(body, False) for body in sent]


def test_a_filter_finds_a_message_deep_in_the_queue(site):
    site.declare("q")
    site.fill("q", 6000)
    site.publish("q", "needle", headers={"customer": 7})
    site.publish("q", "other", headers={"customer": 8})
    assert payloads(site.browse("q", header="customer", header_value=7)) == ["needle"]
    assert payloads(site.browse("q", header="customer")) == ["needle", "other"]
    assert site.api.get(site.at("queues", "q", "messages", "count"), header="customer") == {"count": 2, "next": None}
    assert site.browse("q", routing_key="elsewhere") == {"items": [], "next": None}


@pytest.mark.parametrize(
    "body, culprit",
    [
        ({}, "'to'"),
        ({"to": {"queue": "from"}}, "itself"),
        ({"to": {"queue": "absent"}}, "no queue 'absent'"),
        ({"to": "origin", "limit": 0}, "'limit'"),
        ({"to": "origin", "filters": {}}, "'filters'"),
        ({"to": "origin", "filter": {"routingkey": "a"}}, "'routingkey'"),
        ({"to": "origin", "filter": {"reason": "old"}}, "expired"),
    ],
)
def test_a_wrong_move_is_refused_by_name(site, body, culprit):
    site.declare("from")
    response = site.api.request("POST", site.at("queues", "from", "move"), body)
    assert response.status_code == 400
    assert culprit in response.json()["reason"]


def test_browsing_needs_read_and_moving_needs_write_too(site):
    for name in ("open", "closed"):
        site.declare(name)
    reader = site.user("management", read="^open$")

    def status(method, *path, body=None):
        return site.api.request(method, site.at("queues", *path), body, auth=reader).status_code

    assert (status("GET", "open", "messages"), status("GET", "closed", "messages")) == (200, 401)
    assert status("POST", "open", "move", body={"to": {"queue": "closed"}}) == 401


def test_a_move_keeps_order_and_stops_at_its_limit(site):
    for name in ("from", "to"):
        site.declare(name)
    sent = site.fill("from", 50)
    job = site.ended(site.move("from", to={"queue": "to"}, limit=30))
    assert (job["state"], job["moved"], job["total"]) == ("done", 30, 30)
    assert (site.drain("to"), site.drain("from")) == (sent[:30], sent[30:])


def test_a_full_target_or_an_unroutable_message_stops_a_move_and_loses_nothing(site):
    site.declare("from")
    site.declare("small", {"x-max-length": 5, "x-overflow": "reject-publish"})
    sent = site.fill("from", 20)
    unroutable = site.ended(site.move("from", to={"exchange": "amq.direct"}))
    assert (unroutable["state"], unroutable["moved"]) == ("failed", 0)
    assert "unroutable" in unroutable["reason"]

    full = site.ended(site.move("from", to={"queue": "small"}))
    assert (full["state"], full["moved"]) == ("failed", 5)
    assert "small" in full["reason"]
    assert site.drain("small") + site.drain("from") == sent


def outcome(job):
    return job["state"], job["moved"], job["stayed"]


@pytest.mark.parametrize("overflow", ["drop-head", "reject-publish", "reject-publish-dlx"])
@pytest.mark.parametrize("limit", [{"x-max-length": 5}, {"x-max-length-bytes": 5}])
def test_a_move_into_a_full_queue_neither_multiplies_nor_drops(site, overflow, limit):
    site.declare("from")
    dead_letters = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "from"}
    site.declare("small", limit | dead_letters | {"x-overflow": overflow})
    site.publish("small", "x")
    sent = site.fill("from", 20)

    assert outcome(site.ended(site.move("from", to={"queue": "small"}))) == ("failed", 4, 16)
    assert outcome(site.ended(site.move("from", to={"queue": "small"}))) == ("failed", 0, 16)
    assert (site.drain("small"), site.drain("from")) == (["x", *sent[:4]], sent[4:])


def test_a_message_too_large_for_its_target_holds_up_no_other(site):
    site.declare("from")
    site.declare("small", {"x-max-length-bytes": 5})
    for body in ("a", "too large", "b"):
        site.publish("from", body)
    assert outcome(site.ended(site.move("from", to={"queue": "small"}, rate=10))) == ("failed", 2, 1)
    assert (site.drain("small"), site.drain("from")) == (["a", "b"], ["too large"])


def test_a_move_through_an_exchange_reaches_all_its_queues_or_none(site):
    site.declare("from")
    limits = {"roomy": {}, "short": {"x-max-length": 5}, "light": {"x-max-length-bytes": 3}}
    for name, limit in limits.items():
        site.declare(name, limit)
        site.channel.queue_bind(name, "amq.fanout")
    sent = site.fill("from", 8)

    for moved in (3, 0):
        assert outcome(site.ended(site.move("from", to={"exchange": "amq.fanout"}))) == ("failed", moved, 5)
    assert [site.drain(name) for name in (*limits, "from")] == [sent[:3], sent[:3], sent[:3], sent[3:]]


def test_a_deduplicating_target_drops_no_moved_message(site):
    site.declare("from")
    site.declare("once", {"x-message-deduplication": True})
    site.publish("once", "first", message_id="same")
    sent = site.fill("from", 3, message_id="same")
    assert outcome(site.ended(site.move("from", to={"queue": "once"}))) == ("done", 3, 0)
    assert site.drain("once") == ["first", *sent]


def test_a_look_in_the_order_of_delivery_shows_what_a_get_would_take(site):
    site.declare("q", {"x-max-priority": 5})
    for body, priority in [("low", 0), ("high", 9), ("middle", 2), ("high too", 5)]:
        site.publish("q", body, priority=priority)
    assert payloads(site.browse("q", order="delivery", limit=3)) == ["high", "high too", "middle"]
    assert payloads(site.browse("q", order="delivery")) == site.drain("q")


def test_text_that_is_cut_inside_a_character_stays_text(site):
    site.declare("q")
    for body in ("ab€d", b"ab\xe2\x82d"):
        site.publish("q", body)
    shown = [(item["payload"], item["payload_encoding"]) for item in site.browse("q", truncate=4)["items"]]
    assert shown == [("ab", "string"), ("YWLigg==", "base64")]


def test_a_cancelled_move_leaves_the_rest(site):
    for name in ("from", "to"):
        site.declare(name)
    sent = site.fill("from", 2000)
    job = site.move("from", to={"queue": "to"}, rate=20)
    assert site.api.request("POST", site.at("queues", "from", "move"), {"to": "origin"}).status_code == 409
    site.job_when(job, lambda shown: shown["moved"] > 0)
    site.api.delete(f"jobs/{job}")
    assert site.ended(job)["reason"] == "cancelled by guest"

    wait_for(lambda: site.api.get(f"jobs/{job}")["moved"] == site.depth("to") == len(sent) - site.depth("from"))
    assert site.drain("to") + site.drain("from") == sent


def test_a_move_goes_on_after_its_master_is_killed(mirrored):
    for name in ("from", "to"):
        mirrored.declare(name)
    sent = mirrored.fill("from", 3000)
    job = mirrored.move("from", to={"queue": "to"}, rate=1000)
    mirrored.job_when(job, lambda shown: shown["moved"] > 0)
    mirrored.cluster["n1"].kill()

    shown = mirrored.ended(job)
    assert (shown["state"], shown["moved"], mirrored.depth("from")) == ("done", len(sent), 0)
    firsts = {}
    for message in mirrored.get_all("to"):
        assert firsts.setdefault(message["payload"], message) is message or message["redelivered"]
    assert list(firsts) == sent


def test_browsing_goes_on_from_its_cursor_after_the_master_is_killed(mirrored):
    mirrored.declare("q")
    sent = mirrored.fill("q", 20)
    first = mirrored.browse("q", limit=8)
    age = mirrored.api.queue("q")["oldest_message_age_seconds"]
    mirrored.cluster["n1"].kill()

    mirrored.publish("q", "later")
    assert payloads(first) + payloads(mirrored.browse("q", after=first["next"])) == [*sent, "later"]
    wait_for(lambda: (mirrored.api.queue("q")["oldest_message_age_seconds"] or 0) > age, "the age to go on")
    assert mirrored.depth("q") == 21


def test_a_replay_goes_on_after_the_whole_cluster_is_killed(mirrored):
    mirrored.declare("dead")
    mirrored.declare("orders", {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
    sent = mirrored.fill("orders", 600, expiration="1")
    wait_for(lambda: mirrored.depth("dead") == len(sent), "the orders to expire")
    job = mirrored.move("dead", to="origin", rate=300)
    mirrored.job_when(job, lambda shown: shown["moved"] > 0)
    mirrored.cluster.kill()
    mirrored.cluster.start()

    assert (mirrored.ended(job)["state"], mirrored.drain("dead")) == ("done", [])
    assert list(dict.fromkeys(mirrored.drain("orders"))) == sent
