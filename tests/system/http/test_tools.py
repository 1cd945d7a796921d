"""What particular tools and clients of RabbitMQ's look for."""

import email.utils
import json
import time

import pika
import pytest
from http_site import eventually, has

from support import path_of


def test_a_user_without_tags_is_refused_in_rabbitmqs_words(site):
    refusal = site.on(login=site.user()).expect(401, "GET", "whoami").json()
    assert refusal == {"error": "not_authorised", "reason": "Not management user"}


def test_a_page_past_the_end_has_its_own_error(api):
    assert api.expect(400, "GET", "vhosts?page=900").json()["error"] == "page_out_of_range"


def test_login_methods_are_told_to_anyone_with_the_date(site):
    answer = site.on(login=None).expect(200, "GET", "auth")
    has(answer.json(), oauth_enabled=False, enable_uaa=False)
    assert abs(email.utils.parsedate_to_datetime(answer.headers["Date"]).timestamp() - time.time()) < 120


def test_a_login_may_come_in_chunks(site):
    name, password = site.user("management")
    body = json.dumps({"username": name, "password": password}).encode()
    answer = site.on(login=None).expect(200, "POST", "login", data=iter([body[:9], body[9:]]))
    assert answer.request.headers["Transfer-Encoding"] == "chunked"


def test_a_name_that_is_not_utf8_is_refused(site):
    assert "UTF-8" in site.api.expect(400, "PUT", site.at("queues") + "/caf%E9", {}).json()["reason"]
    refused = site.cluster[0].cli("add-user", site.prefix, "--tags", "caf\udce9", stdin="a password\n")
    assert (refused.returncode, "is not UTF-8" in refused.stderr) == (2, True), refused.stderr


def test_memory_is_split_into_parts_that_add_up(site):
    site.queue("orders")
    site.fill("orders", 1)
    memory = site.on(1).get(path_of("nodes", "n1", "memory"))["memory"]
    assert memory["queue_procs"] > 0
    assert memory["queue_procs"] + memory["other_system"] == memory["total"]["rss"]
    assert site.api.get("nodes/n1", memory="true")["memory"]["strategy"] == "rss"
    site.api.expect(404, "GET", "nodes/n9/memory")


def test_the_single_active_consumer_is_named_and_alone_gives_capacity(site):
    site.queue("single", {"x-single-active-consumer": True})
    channels = {tag: site.channel(node) for node, tag in enumerate(["first", "second"], 1)}
    for tag, channel in channels.items():
        channel.basic_qos(prefetch_count=1)
        channel.basic_consume("single", lambda *_: None, consumer_tag=tag)
    site.fill("single", 3)

    def activity():
        consumers = site.api.get(site.at("consumers"))
        return {each["consumer_tag"]: (each["active"], each["activity_status"]) for each in consumers}

    site.await_queue("single", messages_unacknowledged=1, consumer_capacity=0, single_active_consumer_tag="first")
    eventually(lambda: has(activity(), first=(True, "single_active"), second=(False, "waiting")))
    channels["first"].close()
    eventually(lambda: has(activity(), second=(True, "single_active")))


def test_a_policy_sets_the_time_to_acknowledge(site):
    site.queue("jobs")
    site.policy("hurry", "^jobs$", {"consumer-timeout": 100})
    site.fill("jobs", 1)
    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="Timeout value used: 100 ms"):
        list(site.channel().consume("jobs"))


def test_a_delay_that_has_passed_is_read_as_negative(site):
    channel = site.channel()
    channel.exchange_declare("later", "x-delayed-message", arguments={"x-delayed-type": "fanout"})
    site.queue("due")
    site.bind("later", "due")
    channel.basic_publish("later", "", b"x", pika.BasicProperties(headers={"x-delay": 50}))
    _, properties, _ = next(channel.consume("due"))
    assert properties.headers["x-delay"] == -50
    channel.basic_publish("", "due", b"again", properties)


def test_warren_presents_itself_as_rabbitmq_only_when_told_to(site, start_cluster):
    def presented(node):
        with node.connect() as connection:
            greeting = connection._impl.server_properties
        overview = node.api.get("overview")
        assert (overview["product_name"], overview["product_version"]) == (greeting["product"], greeting["version"])
        return greeting["product"], greeting["version"], overview["rabbitmq_version"]

    own = site.api.get("overview")["warren_version"]
    assert presented(site.cluster[0]) == ("Warren", own, "3.13.0")
    assert presented(start_cluster(1, "--rabbitmq-version", "3.12.1")[0]) == ("RabbitMQ", "3.12.1", "3.12.1")
