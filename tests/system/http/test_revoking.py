"""Access that is taken away ends, and somebody can always administer."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from http_site import Api, closed_by_broker, pump, salted_hash

from support import path_of, run_warren


def administrator(password):
    return {"password_hash": salted_hash("sha256", password), "tags": "administrator"}


@pytest.mark.parametrize("how", ["narrowed", "revoked"])
def test_a_consumer_that_may_no_longer_read_is_cancelled_on_every_node(site, api, how):
    login = site.user()
    site.queue("secret")
    site.queue("open")
    cancelled, received = [], []
    channels = [site.channel(node, login=login) for node in range(3)]
    for channel in channels:
        channel.add_on_cancel_callback(lambda frame: cancelled.append(frame.method.consumer_tag))
        for queue in ("secret", "open"):
            channel.basic_consume(queue, lambda *delivery: received.append(delivery[1].routing_key), consumer_tag=queue)

    if how == "narrowed":
        site.grant(login[0], read="^open$")
    else:
        api.delete(site.at("permissions", login[0]))
    site.fill("secret", 6)
    site.fill("open", 3)

    ended, delivered = (["secret"], 3) if how == "narrowed" else (["open", "secret"], 0)
    for count, channel in enumerate(channels, 1):
        pump(channel.connection, lambda count=count: len(cancelled) == count * len(ended))
        pump(channel.connection, lambda count=count: len(received) >= min(count, delivered))
    assert sorted(set(cancelled)) == ended
    assert received == ["open"] * delivered
    site.await_queue("secret", consumers=0, messages_ready=6)


def test_a_new_password_closes_connections_only_if_asked(site):
    name, password = site.user()
    connection = site.connect(1, login=(name, password))
    assert "go on" in site.cluster[0].cli("change-password", name, stdin="second").stdout
    connection.channel()
    assert site.cluster[0].cli("change-password", name, "--close-connections", stdin="third").returncode == 0
    assert closed_by_broker(connection).reply_code == 320


def test_a_logout_outlasts_restarts_and_spares_another_cluster_on_the_same_host(cluster, shared_cluster):
    with requests.Session() as browser:
        browser.trust_env = False
        for node in (cluster[0], shared_cluster[0]):
            browser.post(f"{node.http_url}/api/login", json={"username": "guest", "password": "guest"})
        assert browser.get(f"{cluster[2].http_url}/api/whoami").ok
        stolen = {"Cookie": f"warren_session={browser.cookies['warren_session']}"}

        cluster[2].kill()
        assert browser.post(f"{cluster[0].http_url}/api/logout").status_code == 204
        assert browser.get(f"{shared_cluster[0].http_url}/api/whoami").ok

    cluster.kill()
    for node in cluster.start():
        Api(node.http_url, None).expect(401, "GET", "whoami", headers=stolen)


def test_nothing_removes_the_last_administrator(node):
    api = Api(node.http_url)
    api.put("users/locked", {"password_hash": "", "tags": "administrator"})
    demoted = {"name": "guest", "tags": "monitoring"}
    for method, where, body in [
        ("DELETE", "users/guest", None),
        ("PUT", "users/guest", {"tags": "monitoring"}),
        ("PUT", "users/guest", {"password_hash": ""}),
        ("POST", "users/bulk-delete", {"users": ["locked", "guest"]}),
        ("POST", "definitions", {"users": [demoted]}),
        ("POST", "definitions?dry_run=true", {"users": [demoted]}),
    ]:
        assert "nobody who can administer" in api.expect(400, method, where, body).json()["reason"]

    api.post("definitions", {"users": [demoted, {"name": "heir", "password": "new", "tags": "administrator"}]})
    assert Api(node.http_url, ("heir", "new")).get("users/guest")["tags"] == ["monitoring"]


def test_two_administrators_cannot_both_leave_and_a_forgotten_password_is_reset(cluster):
    cluster[0].api.put("users/ada", administrator("guest"))

    def leave(node, name):
        return Api(node.http_url, (name, "guest")).request("DELETE", path_of("users", name)).status_code

    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(leave, cluster, ["guest", "ada"]))
    assert sorted(statuses) == [204, 400]

    left = "guest" if statuses[0] == 400 else "ada"
    elsewhere = cluster[1].cli("reset-password", left, "--data-dir", cluster[0].data_dir, stdin="remembered")
    assert elsewhere.returncode == 1 and "that same node" in elsewhere.stderr
    assert cluster[1].cli("reset-password", left, "--data-dir", cluster[1].data_dir, stdin="remembered").returncode == 0
    [event] = Api(cluster[2].http_url, (left, "remembered")).get("events", kind="access", limit=1)
    assert (event["action"], event["author"]) == ("password_changed", "reset-password")
    assert not list(cluster.folder.glob("*/password-reset"))


def test_a_lone_node_gets_an_administrator_only_from_whoever_has_its_files(node, tmp_path):
    for token in ("", "guess"):
        Api(node.http_url, None).expect(
            400, "POST", "password-reset", {"token": token, "username": "guest", "password": "x"}
        )
    assert "no cluster.db" in node.cli("reset-password", "guest", "--data-dir", tmp_path, stdin="x").stderr

    environment = {"WARREN_URL": node.http_url, "WARREN_DATA_DIR": str(node.data_dir)}
    assert "administrators are: guest" in run_warren("reset-password", "root", env=environment, stdin="x").stderr
    assert run_warren("reset-password", "root", "--administrator", env=environment, stdin="x").returncode == 0
    assert Api(node.http_url, ("root", "x")).get("whoami")["tags"] == ["administrator"]
