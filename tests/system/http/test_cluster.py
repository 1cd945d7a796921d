"""Overview, nodes, health checks, and three nodes acting as one broker."""

import re

from http_site import eventually, has, names, path


def test_overview_has_what_clients_parse(site, api):
    overview = api.get("overview")
    for field in ("rabbitmq_version", "management_version"):
        assert re.match(r"\d+\.\d+\.\d+", overview[field])
    for field in ("connections", "channels", "exchanges", "queues", "consumers"):
        assert isinstance(overview["object_totals"][field], int)
    assert isinstance(overview["queue_totals"], dict) and isinstance(overview["message_stats"], dict)
    assert {"direct", "fanout", "topic", "headers"} <= set(names(overview["exchange_types"]))
    amqp = [item for item in overview["listeners"] if item["protocol"] == "amqp"]
    assert {item["node"] for item in amqp} == set(names(api.get("nodes")))


def test_nodes_report_health_and_resources(api, nodes):
    def check():
        listed = api.get("nodes")
        assert sorted(names(listed)) == sorted(nodes) and len(set(nodes)) == 3
        for node in listed:
            has(node, running=True, type="disc", partitions=[], mem_alarm=False, disk_free_alarm=False)
            for field in ("mem_used", "mem_limit", "disk_free", "fd_used", "fd_total", "uptime"):
                assert isinstance(node[field], int) and node[field] > 0, field

    eventually(check)
    has(api.get(path("nodes", nodes[2])), name=nodes[2], running=True)


def test_cluster_name_agrees_with_the_overview(api):
    name = api.get("overview")["cluster_name"]
    assert name and api.get("cluster-name") == api.get("cluster-name/") == {"name": name}


def test_health_checks_pass_on_a_healthy_cluster(site):
    for node in range(3):
        for check in ("alarms", "local-alarms", "virtual-hosts", "protocol-listener/amqp"):
            has(site.on(node).get(f"health/checks/{check}"), status="ok")
        has(site.on(node).get("healthchecks/node"), status="ok")


def test_failed_health_check_is_503(api):
    overview = api.get("overview")
    port = next(
        item["port"]
        for item in overview["listeners"]
        if item["protocol"] == "amqp" and item["node"] == overview["node"]
    )
    has(api.get(f"health/checks/port-listener/{port}"), status="ok", port=port)
    has(api.expect(503, "GET", "health/checks/port-listener/1").json(), status="failed", missing=1)


def test_aliveness_test(site, api):
    assert api.get(site.at("aliveness-test")) == {"status": "ok"}
    api.expect(404, "GET", path("aliveness-test", site.prefix))


def test_metadata_written_on_one_node_shows_on_the_others(site):
    site.queue("q")
    site.exchange("x")
    site.bind("x", "q", "k")
    site.policy("p", "^other$", {"max-length": 5})
    login = site.user("management")

    def check(other):
        has(other.get(site.at("queues", "q")), durable=True)
        has(other.get(site.at("policies", "p")), definition={"max-length": 5})
        assert [b["routing_key"] for b in other.get(site.at("bindings", "e", "x", "q", "q"))] == ["k"]
        has(other.get(site.at("permissions", login[0])), read=".*")

    for node in (1, 2):
        check(site.on(node))
    site.on(2).delete(site.at("queues", "q"))
    site.api.expect(404, "GET", site.at("queues", "q"))


def test_publish_on_one_node_and_consume_on_another(site):
    site.queue("q", node=0)
    assert site.publish("q", "over http", api=site.on(1))
    channel = site.channel(2)
    assert channel.basic_get("q", auto_ack=True)[2] == b"over http"
    channel.basic_publish("", "q", b"over amqp")
    assert site.drain("q", site.on(1)) == ["over amqp"]
