"""Policies, mirrors and sharding."""

from http_site import eventually, has, pump


def test_policy_lifecycle(site, api):
    where, body = site.at("policies", "ha"), {"pattern": r"^ha\.", "definition": {"ha-mode": "all"}}
    api.expect(201, "PUT", where, body)
    assert api.get(where) == {"vhost": site.vhost, "name": "ha", "apply-to": "all", "priority": 0, **body}
    body.update({"priority": 7, "apply-to": "queues"})
    api.expect(204, "PUT", where, body)
    record = {"vhost": site.vhost, "name": "ha", **body}
    assert api.get(site.at("policies")) == [record] and record in api.get("policies")
    api.delete(where)
    assert api.get(site.at("policies")) == []


def test_invalid_mirror_settings_are_refused_by_name(site, api):
    for definition, culprit in [
        ({"ha-mode": "some"}, "ha-mode"),
        ({"ha-mode": "exactly"}, "ha-"),
        ({"ha-mode": "exactly", "ha-params": 0}, "ha-"),
        ({"ha-mode": "nodes", "ha-params": 2}, "ha-"),
        ({"ha-mode": "all", "ha-sync-mode": "auto"}, "ha-sync-mode"),
        ({"ha-mood": "all"}, "ha-mood"),
    ]:
        refusal = api.expect(400, "PUT", site.at("policies", "p"), {"pattern": ".", "definition": definition}).json()
        assert refusal["error"] == "bad_request" and culprit in refusal["reason"]
    assert api.get(site.at("policies")) == []


def test_ha_all_mirrors_matching_queues_to_every_node(site, nodes):
    site.policy("ha", r"^ha\.", {"ha-mode": "all"})
    site.queue("ha.orders")
    site.queue("scratch")
    queue = site.await_mirrors("ha.orders", 2)
    assert sorted([queue["node"], *queue["slave_nodes"]]) == sorted(nodes)
    site.await_mirrors("scratch", 0)


def test_policy_change_adds_mirrors_to_a_queue_with_messages(site):
    site.queue("q")
    sent = site.fill("q", 20)
    site.policy("ha", "^q$", {"ha-mode": "exactly", "ha-params": 2, "ha-sync-mode": "automatic"})
    site.await_mirrors("q", 1)
    site.policy("ha", "^q$", {"ha-mode": "all", "ha-sync-mode": "automatic"})
    site.await_mirrors("q", 2)
    assert site.drain("q", site.on(2)) == sent


def test_sync_action_brings_new_mirrors_up_to_date(site, api):
    site.queue("q")
    sent = site.fill("q", 20)
    site.policy("ha", "^q$", {"ha-mode": "all", "ha-sync-mode": "manual"})
    site.await_mirrors("q", 2, synchronised=False)
    api.expect(204, "POST", site.at("queues", "q", "actions"), {"action": "sync"})
    site.await_mirrors("q", 2)
    api.expect(400, "POST", site.at("queues", "q", "actions"), {"action": "polish"})
    assert site.drain("q") == sent


def test_effective_definition_merges_policy_and_operator_policy(site, api):
    site.policy("app", "^q$", {"ha-mode": "all", "max-length": 1000})
    site.policy("cap", ".", {"max-length": 10}, collection="operator-policies")
    site.queue("q")
    has(api.get(site.at("operator-policies", "cap")), pattern=".", definition={"max-length": 10})
    site.await_queue(
        "q", policy="app", operator_policy="cap", effective_policy_definition={"ha-mode": "all", "max-length": 10}
    )


def test_policy_acts_on_an_existing_queue(site):
    site.queue("q")
    site.fill("q", 5)
    site.policy("short", "^q$", {"max-length": 2})
    channel = site.channel()
    eventually(lambda: has(vars(channel.queue_declare("q", passive=True).method), message_count=2))
    assert site.drain("q") == ["3", "4"]


def test_sharded_exchange_is_consumed_by_its_own_name(site, api, nodes):
    site.exchange("images", "x-modulus-hash")
    site.policy("shards", "^images$", {"shards-per-node": 1, "routing-key": "1"}, apply_to="exchanges")

    def check():
        assert sorted(q["node"] for q in api.get(site.at("queues"), columns="node")) == sorted(nodes)
        assert len(api.get(site.at("exchanges", "images", "bindings", "source"))) == 3

    eventually(check)
    channels, received = [site.channel(node) for node in range(3)], [[], [], []]
    for i in range(60):
        channels[0].basic_publish("images", f"key-{i}", b"%d" % i)
    for channel, bodies in zip(channels, received, strict=True):
        channel.basic_consume("images", lambda _c, _m, _p, body, to=bodies: to.append(int(body)), auto_ack=True)
        pump(channel.connection, bodies.__len__)

    def all_arrived():
        for channel in channels:
            channel.connection.process_data_events(0)
        assert sorted(sum(received, [])) == list(range(60))

    eventually(all_arrived)
