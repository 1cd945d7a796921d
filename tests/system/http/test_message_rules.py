"""Requests share the rules of AMQP channels, but keep the API's own statuses, words and bounds."""

from http_site import message


def test_refused_publish_is_answered_in_the_words_of_the_api(site, api):
    api.put(site.at("exchanges", "inner"), {"type": "fanout", "internal": True})
    internal = api.expect(400, "POST", site.at("exchanges", "inner", "publish"), message("k"))
    assert internal.json()["reason"] == "Exchange 'inner' is internal: nobody may publish to it."
    missing = api.expect(400, "POST", site.at("exchanges", "absent", "publish"), message("k"))
    assert missing.json()["reason"] == f"no exchange 'absent' in vhost '{site.vhost}'"


def test_topic_permission_covers_the_copy_keys_of_a_publish(site, api):
    login = site.user("management")
    api.put(site.at("topic-permissions", login[0]), {"exchange": "amq.topic", "write": "^mine", "read": ".*"})
    where = site.at("exchanges", "amq.topic", "publish")
    site.on(0, login).expect(200, "POST", where, message("mine"))
    site.on(0, login).expect(401, "POST", where, message("mine", properties={"headers": {"CC": ["theirs"]}}))


def test_redeclaring_with_a_dead_letter_exchange_needs_the_right_to_write_to_it(site):
    arguments = {"x-dead-letter-exchange": "amq.fanout"}
    site.queue("q", arguments)
    without_write = site.on(0, site.user("management", write=""))
    without_write.expect(401, "PUT", site.at("queues", "q"), {"durable": True, "arguments": arguments})


def test_get_is_not_held_to_the_bound_of_a_channel(start_cluster):
    api = start_cluster(1, "--max-unacked", "1")[0].api
    api.put("queues/%2F/q", {})
    for _ in range(3):
        api.post("exchanges/%2F/amq.default/publish", message("q"))
    assert len(api.post("queues/%2F/q/get", {"count": 3, "ackmode": "ack_requeue_false"})) == 3
