"""Who is connected, and throwing them out."""

from http_site import closed_by_broker, eventually, has, path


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
