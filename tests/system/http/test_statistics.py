"""Counts, rates, history, safety and metrics, in health and in trouble."""

import re

import pytest
import requests
from http_site import GUEST, Site, eventually, has, message, names


def metrics(node, **query):
    reply = requests.get(f"{node.http_url}/metrics", auth=GUEST, params=query)
    assert reply.ok
    samples = [line.rsplit(" ", 1) for line in reply.text.split("\n") if line and not line.startswith("#")]
    assert len(dict(samples)) == len(samples)
    return {series: float(value) for series, value in samples}


def test_counts_are_current_on_every_node(site):
    site.queue("q", node=1)
    has(site.api.queue("q", site.vhost), messages=0, consumers=0, oldest_message_age_seconds=None)
    channel = site.channel(2)
    for count in range(1, 7):
        channel.basic_publish("", "q", b"12345")
        shown = site.on(count % 3).queue("q", site.vhost)
        has(shown, messages=count, message_bytes=5 * count, stale=False)
        has(shown["message_stats"], publish=count)
    assert shown["oldest_message_age_seconds"] >= 0
    has(site.api.get(site.at("vhosts")), messages=6)
    has(site.api.get(site.at("exchanges", "amq.default"))["message_stats"], publish_in=6, publish_out=6)


def test_rates_rise_with_traffic_and_fall_to_zero_after_it(site, api):
    site.queue("q")
    channel = site.channel(1)

    def rate(where):
        return api.get(where)["message_stats"]["publish_details"]["rate"]

    def busy():
        channel.basic_publish("", "q", b"x")
        assert rate(site.at("queues", "q")) > 0 and rate(site.at("vhosts")) > 0
        assert names(api.get(site.at("queues"), filter="growing")) == ["q"]

    def calm():
        assert rate(site.at("queues", "q")) == rate(site.at("vhosts")) == 0

    eventually(busy)
    eventually(calm)


def test_head_timestamp_is_the_property_of_the_next_message(site):
    site.queue("q")
    for properties in ({"timestamp": 1234}, {}):
        site.publish("q", properties=properties)
    site.await_queue("q", head_message_timestamp=1234)
    site.take("q", 1)
    site.await_queue("q", head_message_timestamp=None, messages=1)


def test_queues_sort_by_any_of_their_fields(site, api):
    site.policy("ha", "^a$", {"ha-mode": "all"})
    site.queue("a", {"x-max-length": 5})
    api.put(site.at("queues", "b"))
    site.publish("a", properties={"timestamp": 1, "delivery_mode": 2})
    site.await_queue("a", head_message_timestamp=1)
    fields = ("durable", "arguments.x-max-length", "messages_persistent", "message_bytes_ready", "safety.copies_wanted")
    for field in (*fields, "head_message_timestamp", "slave_nodes"):
        assert names(api.get(site.at("queues"), sort=field)) == ["b", "a"], field


def test_samples_are_given_as_rabbitmq_gives_them(site, api):
    site.queue("q")
    site.fill("q", 4)
    spans = {"lengths_age": 60, "lengths_incr": 1, "msg_rates_age": 60, "msg_rates_incr": 1}

    def check():
        shown = api.get(site.at("queues", "q"), **spans)
        newest, earlier, *_ = shown["messages_details"].get("samples", [{}]) + [{}]
        has(newest, sample=4)
        has(earlier, timestamp=newest["timestamp"] - 1000)
        assert shown["message_stats"]["publish_details"]["samples"][0]["sample"] > 0

    eventually(check)
    assert api.get("overview", **spans)["queue_totals"]["messages_ready_details"]["samples"][0]["sample"] >= 4
    assert "samples" not in api.get("overview")["queue_totals"]["messages_details"]
    api.expect(400, "GET", "overview", params={"lengths_age": 86400, "lengths_incr": 1})


def test_a_shrinking_queue_says_when_it_will_be_empty(site, api):
    site.queue("q")
    site.fill("q", 400)
    assert site.await_queue("q", messages=400)["drain_seconds"] is None

    def check():
        site.take("q", 1)
        assert (api.queue("q", site.vhost)["drain_seconds"] or 0) > 1

    eventually(check)


def test_delayed_messages_have_a_metric_apart_from_the_queues(site, api):
    api.put(site.at("exchanges", "later"), {"type": "x-delayed-message", "arguments": {"x-delayed-type": "fanout"}})
    site.queue("delayed: later")
    site.publish("", exchange="later", properties={"headers": {"x-delay": 600_000}})
    shown = metrics(site.cluster[0])
    assert shown[f'warren_exchange_messages_delayed{{vhost="{site.vhost}",exchange="later"}}'] == 1
    assert shown[f'rabbitmq_queue_messages{{vhost="{site.vhost}",queue="delayed: later"}}'] == 0


def test_queue_says_why_its_policy_won(site, api):
    site.policy("wide", ".", {"ha-mode": "all"})
    site.policy("narrow", "^q$", {"max-length": 5}, priority=3)
    site.queue("q")
    winner, loser = api.queue("q", site.vhost)["policy_candidates"]
    has(winner, name="narrow", applied=True)
    has(loser, name="wide", applied=False, reason="'narrow' has the higher priority, 3.")


def test_a_queue_whose_mirroring_policy_is_shadowed_is_flagged(node):
    api = node.api
    api.set_policy("wide", ".", {"ha-mode": "all"})
    api.put("policies/%2F/narrow", {"pattern": "^q", "priority": 3, "definition": {"max-length": 5}})
    for name, kind in [("q", "classic"), ("quorum", "quorum"), ("other", "classic")]:
        api.put(f"queues/%2F/{name}", {"durable": True, "arguments": {"x-queue-type": kind}})

    [flagged] = [queue for queue in api.get("queues") if "mirroring_warning" in queue]
    assert flagged["name"] == "q"
    assert flagged["mirroring_warning"].startswith("Policy 'wide' would mirror this queue, but 'narrow' outranks it")
    check = api.request("GET", "health/checks/mirroring-policies")
    assert (check.status_code, check.json()["queues"]) == (503, [{"name": "q", "virtual_host": "/"}])
    assert "A mirroring policy matches queue 'q' in vhost '/' but does not govern it" in node.cli("status").stdout

    one_copy = {"max-length": 5, "ha-mode": "exactly", "ha-params": 1}
    api.put("policies/%2F/narrow", {"pattern": "^q", "priority": 3, "definition": one_copy})
    assert api.get("health/checks/mirroring-policies") == {"status": "ok"}
    assert api.get("overview")["warnings"] == []


def test_odd_names_break_neither_lists_nor_metrics(site, api):
    for name in ("caf%C3%A9", "say%20%22%5Chi%22"):
        api.put(f"{site.at('queues')}/{name}")
    assert sorted(names(api.get(site.at("queues")))) == ["café", 'say "\\hi"']

    shown = metrics(site.cluster[0])
    label = r'\w+="([^"\\\n]|\\["\\n])*"'
    assert all(re.fullmatch(rf"\w+(\{{{label}(,{label})*\}})?", series) for series in shown)
    assert shown[f'rabbitmq_queue_messages{{vhost="{site.vhost}",queue="say \\"\\\\hi\\""}}'] == 0


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_figures_and_health_stay_true_when_a_masters_node_fails(cluster, fault):
    site = Site(cluster)
    api = site.api
    site.policy("ha", "^mirrored$", {"ha-mode": "all"})
    for name in ("mirrored", "alone"):
        site.queue(name, node=2)
        site.fill(name, 3)
    assert site.await_mirrors("mirrored", 2)["safety"]["status"] == "safe"
    history = site.at("queues", "mirrored", "history")
    eventually(lambda: has({"last": api.get(history)["messages_ready"][-1]}, last=3))
    checks = ("nodes", "queue-masters", "queue-copies", "node-is-quorum-critical")
    for check in checks:
        api.expect(200, "GET", f"health/checks/{check}")

    getattr(cluster[2], fault)()
    assert names(api.get(site.at("queues"))) == ["alone", "mirrored"]
    site.await_queue("alone", state="down", messages=3, stale=True)
    eventually(lambda: has(api.get("nodes/n3"), running=False))  # The leader may have noticed a moment sooner.
    promoted = site.await_queue("mirrored", state="running", messages=3, stale=False)
    has(promoted["safety"], status="at_risk", copies_wanted=3, copies_in_sync=2)
    has(promoted["message_stats"], publish=3)
    assert [replica["node"] for replica in promoted["replicas"] if replica["state"] == "down"] == ["n3"]
    assert max(filter(None, api.get(history)["publish_rate"])) > 0
    assert names(api.get("queues", filter="no_master")) == ["alone"]
    has(api.get("overview")["safety"], mirrored=1, at_risk=1, no_master=1, safe=0)
    for check in checks:
        has(api.expect(503, "GET", f"health/checks/{check}").json(), status="failed")
    has(metrics(cluster[0]), warren_cluster_promotions_total=1, warren_cluster_queues_without_master=1)
    assert sum(metrics(node, aggregate="true")["warren_queue_replicas_in_sync"] for node in cluster.nodes[:2]) == 2

    cluster[1].kill()
    eventually(lambda: has(api.get("overview")["service"], state="out"))
    assert api.expect(503, "GET", "health/ready", auth=None).json()["reason"]
    api.expect(503, "POST", site.at("exchanges", "amq.direct", "publish"), message("k"))
    has(api.expect(503, "GET", site.at("aliveness-test")).json(), status="failed")
    assert names(api.get(site.at("queues"))) == ["alone", "mirrored"]
    site.on(0, None).expect(200, "POST", "login", {"username": "guest", "password": "guest"})


def test_alarm_on_one_node_shows_on_the_others(start_cluster):
    cluster = start_cluster(2, start=False)
    cluster[1].flags += ["--disk-free-limit", "1000000GB"]
    site = Site(cluster.start())
    alarms = [{"node": "n2", "resource": "disk"}]

    eventually(lambda: has(site.api.expect(503, "GET", "health/checks/alarms").json(), alarms=alarms))
    site.api.expect(200, "GET", "health/checks/local-alarms")
    site.on(1).expect(503, "GET", "health/checks/local-alarms")
    site.api.expect(503, "GET", "healthchecks/node/n2")
    site.api.expect(503, "POST", site.at("exchanges", "amq.direct", "publish"), message("k"))
    has(site.api.get("nodes/n2"), disk_free_alarm=True, mem_alarm=False)
    has(metrics(cluster[1]), rabbitmq_alarms_free_disk_space_watermark=1)
