"""Who is connected, and throwing them out."""

from http_site import closed_by_broker, eventually, has, names, path

from support import wait_for


def test_connection_channel_and_consumer_are_listed_on_another_node(site, api, nodes):
    site.queue("q")
    channel = site.channel(1, name="billing-worker")
    channel.basic_qos(prefetch_count=7)
    channel.basic_consume("q", lambda *_: None, consumer_tag="worker-1")

    def check():
        consumers = api.get(site.at("consumers"))
        assert len(consumers) == 1
        has(
            consumers[0],
            consumer_tag="worker-1",
            ack_required=True,
            exclusive=False,
            prefetch_count=7,
            queue={"name": "q", "vhost": site.vhost},
        )
        assert consumers[0]["channel_details"]
        link = consumers[0]["channel_details"]
        has(
            api.get(path("channels", link["name"])),
            vhost=site.vhost,
            user="guest",
            number=1,
            node=nodes[1],
            confirm=True,
            prefetch_count=7,
            consumer_count=1,
        )
        connection = api.get(path("connections", link["connection_name"]))
        has(
            connection,
            vhost=site.vhost,
            user="guest",
            node=nodes[1],
            state="running",
            channels=1,
            protocol="AMQP 0-9-1",
            ssl=False,
            user_provided_name="billing-worker",
        )
        assert connection["client_properties"]["connection_name"] == "billing-worker"
        assert connection["peer_host"] and connection["peer_port"] > 0 and connection["recv_oct"] > 0
        assert connection["name"] in [c["name"] for c in api.get("connections")]

    eventually(check)


def test_force_close_from_another_node(site, api):
    login = site.user()
    connection = site.connect(1, login)

    def find():
        listed = api.get(path("connections", "username", login[0]))
        assert len(listed) == 1
        return listed[0]["name"]

    site.on(2).expect(204, "DELETE", path("connections", eventually(find)), headers={"X-Reason": "node drain"})
    closed = closed_by_broker(connection)
    assert closed.reply_code == 320 and "node drain" in closed.reply_text


def test_deleting_a_user_or_a_vhost_closes_their_connections_on_other_nodes(site, api):
    login = site.user()
    of_user, of_vhost = site.connect(1, login), site.connect(2)
    api.delete(path("users", login[0]))
    assert closed_by_broker(of_user).reply_code == 320
    of_vhost.channel()
    api.delete(site.at("vhosts"))
    assert closed_by_broker(of_vhost).reply_code == 320


def test_only_its_user_or_an_administrator_closes_a_connection(site, api):
    owner, other, monitor = site.user("management"), site.user("management"), site.user("monitoring")
    connection = site.connect(1, owner)
    [listed] = site.on(0, owner).get("connections")
    where = path("connections", listed["name"])

    assert site.on(0, other).get("connections") == site.on(0, other).get("channels") == []
    site.on(0, other).expect(404, "DELETE", where)
    site.on(0, monitor).expect(200, "GET", where)
    site.on(0, monitor).expect(401, "DELETE", where)
    site.on(0, owner).expect(204, "DELETE", where)
    assert closed_by_broker(connection).reply_code == 320


def test_clients_are_found_by_name_user_or_node_with_what_they_hold(site, api):
    site.queue("q")
    site.fill("q", 5)
    login = site.user()
    for node, prefetch, options in [(1, 2, {"name": "Packer", "login": login}), (2, 3, {"name": "biller"})]:
        channel = site.channel(node, **options)
        channel.basic_qos(prefetch_count=prefetch)
        channel.basic_consume("q", lambda *_: None)

    def held(**query):
        found = api.get(path("vhosts", site.vhost, "connections"), **query)
        return {each["user_provided_name"]: each["messages_unacknowledged"] for each in found}

    eventually(lambda: has(held(), Packer=2, biller=3))
    assert held(search=" pack ") == held(search=login[0]) == held(user=login[0]) == held(node="n2") == {"Packer": 2}
    assert held(client_name="biller") == {"biller": 3}
    assert held(client_name="bill") == held(user="guest", node="n2") == {}

    [channel] = api.get(path("vhosts", site.vhost, "channels"), search="biller")
    assert channel["connection_details"]["user_provided_name"] == "biller"
    consumers = site.on(2).get(site.at("consumers"))
    assert {c["channel_details"]["user_provided_name"]: c["messages_unacknowledged"] for c in consumers} == held()


def test_another_users_connection_is_not_said_to_be_gone(site, api):
    neighbour, stranger = site.user("management"), site.user("management")
    api.delete(site.at("permissions", stranger[0]))
    site.connect(1)
    [listed] = api.get(path("vhosts", site.vhost, "connections"))
    where = path("connections", listed["name"])

    assert "another user's" in site.on(0, neighbour).expect(404, "GET", where).json()["reason"]
    assert site.on(0, stranger).expect(404, "GET", where).json()["reason"] == "Not Found"


def test_a_frozen_node_is_named_as_the_reason_and_confirms_are_said_to_wait(cluster):
    n1, _, n3 = cluster
    n1.api.set_policy("strict", "", {"ha-mode": "all", "ha-min-in-sync": 3})
    n1.api.put("queues/%2F/orders", {"durable": True, "node": "n1"})
    cluster.wait_for_mirrors("orders", 2)
    assert n1.api.get("overview")["safety"]["not_confirming"] == 0
    assert "Confirms" not in n1.cli("status").stdout
    _held_open = n3.connect()
    where = path("connections", n1.api.get("connections")[0]["name"])

    n3.freeze()
    refusal = n1.api.request("DELETE", where)
    assert (refusal.status_code, refusal.json()["reason"].split(".")[0]) == (404, "No answer from n3")
    eventually(lambda: has(n1.api.get("overview")["safety"], not_confirming=1))
    assert names(n1.api.get("queues", filter="not_confirming")) == ["orders"]
    wait_for(lambda: "Confirms are waiting in 1 queue:" in n1.cli("status").stdout, "the status to say so")

    # A process that is gone has no connections, and then "Not Found" is true.
    n3.thaw()
    eventually(lambda: has(n1.api.get("overview"), nodes_running=3))
    n3.kill()
    wait_for(lambda: n1.api.request("DELETE", where).json()["reason"] == "Not Found", "n3 to be known dead")
