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
