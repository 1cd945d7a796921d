"""A backup of a running cluster restores to the same messages, whatever goes on meanwhile."""

import hashlib
import http.server
import io
import json
import stat
import tarfile
import threading
from contextlib import contextmanager

import pika
import pytest
import requests

from support import PATIENCE, Api, path_of, run_warren, wait_for

PAGE = b"x" * (1 << 20)
"""A message of this size fills a page, so that a queue takes a request for each."""


def succeed(result):
    assert result.returncode == 0, result.stderr
    return result


def refusal(result):
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stderr


def channel_of(node, vhost="/", **options):
    channel = node.connect(vhost, **options).channel()
    channel.confirm_delivery()
    return channel


def fill(channel, queue, bodies, arguments=None, **properties):
    channel.queue_declare(queue, durable=True, arguments=arguments)
    for body in bodies:
        channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2, **properties))


def take(channel, queue):
    taken = []
    while (message := channel.basic_get(queue, auto_ack=True))[0]:
        taken.append(message)
    return taken


def bodies(channel, queue):
    return [body for _, _, body in take(channel, queue)]


def length(channel, queue):
    return channel.queue_declare(queue, passive=True).method.message_count


def entries_of(archive):
    with tarfile.open(archive) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def write_entries(archive, entries):
    """Writes them with the right checksums, as docs/backup.md describes."""
    entries = {name: content for name, content in entries.items() if name != "SHA256SUMS"}
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in entries.items())
    with tarfile.open(archive, "w") as tar:
        for name, content in (entries | {"SHA256SUMS": sums.encode()}).items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


@contextmanager
def interposed(node, path, number, action):
    """Gives a function that runs a command against the node, with `action` before its nth request for `path`."""
    seen, failures = [], []

    class Relay(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append(self.path.split("?")[0])
            if seen[-1] == f"/api/{path}" and seen.count(seen[-1]) == number:
                try:
                    action()
                except Exception as failure:
                    failures.append(failure)
            with requests.Session() as session:
                session.trust_env = False
                url, headers = node.http_url + self.path, dict(self.headers)
                answer = session.request(self.command, url, data=body, headers=headers, timeout=PATIENCE)
            self.send_response(answer.status_code)
            self.send_header("Content-Length", str(len(answer.content)))
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = relay

    with http.server.HTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield lambda *arguments: run_warren(*arguments, "--url", f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    assert not failures
    assert seen.count(f"/api/{path}") >= number


@pytest.fixture(scope="module")
def lone(start_shared_cluster):
    return start_shared_cluster(1)[0]


@pytest.fixture
def shop(lone):
    """A channel in the vhost `shop`."""
    lone.api.put("vhosts/shop")
    yield channel_of(lone, "shop")
    lone.api.request("DELETE", "vhosts/shop")


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "backup.tar"


def restore_shop(node, archive):
    node.api.delete("vhosts/shop")
    succeed(node.cli("restore", archive))
    return channel_of(node, "shop")


def test_a_cluster_comes_back_on_one_node_with_all_that_it_held(cluster, node, archive):
    source = cluster[0]
    source.api.put("users/ann", {"password": "secret", "tags": "administrator"})
    source.api.put("permissions/%2F/ann", {"configure": ".*", "write": ".*", "read": ".*"})
    source.api.put("vhost-limits/%2F/max-queues", {"value": 50})
    source.api.set_policy("named", "^orders", {"ha-mode": "nodes", "ha-params": ["n2", "n3"]})
    source.api.set_policy("three", "^ranked", {"ha-mode": "exactly", "ha-params": 3, "ha-min-in-sync": 3})
    channel = channel_of(source, login=("ann", "secret"))
    fill(channel, "orders", [])
    channel.queue_bind("orders", "amq.topic", "eu.#")
    sent = pika.BasicProperties(user_id="ann", message_id="7", timestamp=5, headers={"tries": 2, "raw": b"\xff"})
    for body in (b"held", b"", b"\0\xff"):
        channel.basic_publish("amq.topic", "eu.fr", body, sent)
    for body, priority in ((b"low", 1), (b"high", 5), (b"low too", 1)):
        fill(channel, "ranked", [body], {"x-max-priority": 5}, priority=priority)
    channel.queue_declare("private", exclusive=True)
    channel.queue_declare("", durable=True)
    assert channel.basic_get("orders")[2] == b"held"
    definitions = source.api.get("definitions")

    summary = json.loads(succeed(cluster[1].cli("backup", archive, "--json")).stdout)
    assert (summary["queues"], summary["messages"], summary["bytes"]) == (2, 6, archive.stat().st_size)
    assert summary["warnings"] == ["durable queues with names that the server chose are left out: 1"]
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert length(channel, "orders") == 2

    # This guest might be open to the network, so it must not get the archive's well-known password.
    node.api.put("users/guest", {"password": "fresh", "tags": "administrator"})
    result = succeed(run_warren("restore", archive, env={"WARREN_URL": node.http_url, "WARREN_PASSWORD": "fresh"}))
    assert "no node 'n2'" in result.stdout
    assert node.api.request("GET", "whoami").status_code == 401
    Api(node.http_url, ("guest", "fresh")).post("definitions", {"users": [definitions["users"][1]]})
    assert Api(node.http_url, ("ann", "secret")).get("definitions") == definitions
    restored = channel_of(node)
    orders = take(restored, "orders")
    assert [(body, method.redelivered) for method, _, body in orders] == [
        (b"held", True),
        (b"", False),
        (b"\0\xff", False),
    ]
    assert all((method.exchange, method.routing_key, got) == ("amq.topic", "eu.fr", sent) for method, got, _ in orders)
    assert bodies(restored, "ranked") == [b"high", b"low", b"low too"]

    for where, action in ((cluster[1], "backup_started"), (node, "restore_started")):
        assert [event["author"] for event in where.api.get("events") if event["action"] == action] == ["guest"]
    assert "needs an empty cluster, and vhost '/' has queues. Nothing was changed" in refusal(
        node.cli("restore", archive)
    )


def test_failovers_neither_lose_nor_repeat_and_a_lost_queue_fails_the_backup(cluster, archive):
    first, second, third = cluster
    first.api.put("vhosts/shop")
    first.api.set_policy("ha", "^orders", {"ha-mode": "all"}, "shop")
    sent = [bytes([number]) + PAGE for number in range(4)]
    fill(channel_of(second, "shop"), "orders", sent)
    cluster.wait_for_mirrors("orders", 2, "shop")
    with interposed(first, "backup/messages", 2, second.kill) as run:
        succeed(run("backup", archive, "--vhost", "shop"))

    second.start()
    first.api.delete("vhosts/shop")

    def kill_the_master():
        cluster.wait_for_mirrors("orders", 2, "shop")
        succeed(first.cli("move-master", "orders", "n3", "--vhost", "shop"))
        third.kill()

    with interposed(first, "restore/messages", 3, kill_the_master) as run:
        succeed(run("restore", archive))
    assert bodies(channel_of(first, "shop"), "orders") == sent

    third.start()
    fill(channel_of(third, "shop"), "unmirrored", [b"only here"])
    if cluster.master_of("unmirrored", "shop") is not third:
        succeed(first.cli("move-master", "unmirrored", "n3", "--vhost", "shop"))
    before = archive.read_bytes()
    with interposed(first, "backup/marks", 1, third.kill) as run:
        assert "'unmirrored'" in refusal(run("backup", archive))
    assert archive.read_bytes() == before
    assert list(archive.parent.glob("backup.tar*")) == [archive]


@pytest.mark.parametrize("how", ["rejected", "moved", "moved and deleted", "too much to keep"])
def test_a_message_that_passes_into_a_queue_that_was_read_is_not_missed(lone, shop, archive, how):
    sent = [bytes([number]) + PAGE * (12 if how == "too much to keep" else 1) for number in range(3)]
    fill(shop, "parked", [b"first"])
    fill(
        shop,
        "work",
        sent,
        {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "parked"} if how == "rejected" else {},
    )

    def pass_on():
        if how == "rejected":
            for _ in sent:
                shop.basic_reject(shop.basic_get("work")[0].delivery_tag, requeue=False)
            wait_for(lambda: length(shop, "parked") == 4, "the dead letters")
        else:
            succeed(lone.cli("move", "work", "--to-queue", "parked", "--vhost", "shop", "--yes"))
        if how == "moved and deleted":
            shop.queue_delete("work")

    with interposed(lone, "backup/messages", 2, pass_on) as run:
        result = succeed(run("backup", archive, "--vhost", "shop"))
    one_round = how in ("rejected", "moved")
    assert ("Reading what the queues have gained" not in result.stderr) == one_round
    restored = restore_shop(lone, archive)
    assert bodies(restored, "parked") + (bodies(restored, "work") if one_round else []) == [b"first", *sent]


def test_a_queue_that_is_deleted_half_way_is_named_and_has_no_messages(lone, shop, archive):
    fill(shop, "doomed", [PAGE] * 2)
    with interposed(lone, "backup/messages", 2, lambda: shop.queue_delete("doomed")) as run:
        assert "'doomed' in vhost 'shop' was deleted" in succeed(run("backup", archive, "--vhost", "shop")).stdout
    assert bodies(restore_shop(lone, archive), "doomed") == []


def test_limits_and_deduplication_drop_nothing_from_a_restore(lone, shop, archive):
    for overflow in ("drop-head", "reject-publish"):
        arguments = {"x-max-length": 2, "x-overflow": overflow}
        fill(shop, overflow, [b"1", b"2"], arguments)
        shop.basic_get(overflow)
        fill(shop, overflow, [b"3"], arguments)
    fill(shop, "unique", [b"1", b"2"], message_id="same")
    lone.api.set_policy("unique", "^unique$", {"message-deduplication": True}, "shop")
    succeed(lone.cli("backup", archive, "--vhost", "shop"))

    restored = restore_shop(lone, archive)
    fill(restored, "unique", [b"3"], message_id="same")
    assert bodies(restored, "unique") == [b"1", b"2"]
    assert bodies(restored, "reject-publish") == [b"1", b"2", b"3"]
    assert length(restored, "drop-head") == 3
    restored.basic_publish("", "drop-head", b"4")
    assert bodies(restored, "drop-head") == [b"3", b"4"]


def test_ttls_and_delays_go_on_from_where_they_were(lone, shop, archive):
    hour = 3_600_000
    fill(shop, "out", [])
    fill(shop, "fresh", [b"fresh"], {"x-message-ttl": 2 * hour})
    fill(
        shop,
        "old",
        [b"expired"],
        {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "out"},
        expiration=str(hour),
    )
    shop.exchange_declare("later", "x-delayed-message", arguments={"x-delayed-type": "fanout"})
    shop.queue_bind("out", "later")
    for body, delay in ((b"due", hour), (b"waits", 2 * hour)):
        shop.basic_publish("later", "", body, pika.BasicProperties(headers={"x-delay": delay}))
    succeed(lone.cli("backup", archive, "--vhost", "shop"))

    def aged(page):
        """Makes each record an hour older."""
        page, at = bytearray(page), 0
        while at < len(page):
            age = int.from_bytes(page[at + 1 : at + 9], "big")
            assert 0 < age < PATIENCE * 1000
            page[at + 1 : at + 9] = (age + hour).to_bytes(8, "big")
            at += 9
            for width in (1, 1, 4, 4, 4):
                at += width + int.from_bytes(page[at : at + width], "big")
        return bytes(page)

    entries = entries_of(archive)
    write_entries(
        archive, entries | {name: aged(page) for name, page in entries.items() if name.startswith("messages/")}
    )
    restored = restore_shop(lone, archive)
    wait_for(lambda: length(restored, "out") == 2, "the expired and the due message")
    assert sorted(bodies(restored, "out")) == [b"due", b"expired"]
    assert bodies(restored, "fresh") == [b"fresh"]
    assert json.loads(succeed(lone.cli("backup", archive, "--vhost", "shop", "--json")).stdout)["messages"] == 1


def test_a_body_larger_than_any_request_survives(lone, shop, archive):
    large = bytes(range(251)) * 280_000
    fill(shop, "large", [b"before", large, b"after"])
    succeed(lone.cli("backup", archive, "--vhost", "shop"))
    restore_shop(lone, archive)

    # pika takes no body of this size, so a second backup shows what the queue has.
    succeed(lone.cli("backup", archive, "--vhost", "shop"))
    records = b"".join(page for name, page in entries_of(archive).items() if name.startswith("messages/"))
    before, between, after = (records.find(body) for body in (b"before", large, b"after"))
    assert 0 < before < between < after


def test_a_damaged_archive_changes_nothing(lone, shop, archive):
    fill(shop, "orders", [b"two lamps"])
    succeed(lone.cli("backup", archive, "--vhost", "shop"))
    lone.api.delete("vhosts/shop")
    whole, entries = archive.read_bytes(), entries_of(archive)
    assert "is sound" in succeed(run_warren("restore", "--verify", archive)).stdout
    assert "no vhost 'other'" in refusal(lone.cli("restore", archive, "--vhost", "other"))

    cut = [whole[:end] for end in (*range(0, len(whole), 512), len(whole) - 1)]
    flipped = [
        whole.replace(old, new)
        for old, new in ((b"lamps", b"lambs"), (b"orders", b"others"), (b"messages/", b"massages/"))
    ]
    for damaged in cut + flipped:
        archive.write_bytes(damaged)
        assert "damaged" in refusal(lone.cli("restore", archive)), len(damaged)
    write_entries(archive, {name: content for name, content in entries.items() if not name.startswith("messages/")})
    assert "it has 0 messages of queue 'orders'" in refusal(lone.cli("restore", archive))
    write_entries(archive, entries | {"FORMAT": b"warren-backup 2\n"})
    assert "does not know" in refusal(lone.cli("restore", archive))
    assert lone.api.request("GET", "vhosts/shop").status_code == 404


def test_an_interrupted_restore_says_what_to_do_and_parameters_come_last(lone, shop, archive):
    fill(shop, "orders", [PAGE] * 2)
    parameter = {"vhost": "shop", "component": "notes", "name": "n", "value": 1}
    lone.api.post("definitions", {"parameters": [parameter]})
    succeed(lone.cli("backup", archive))
    lone.api.delete("vhosts/shop")

    def interrupt():
        assert lone.api.get("definitions")["parameters"] == []
        lone.api.put("permissions/shop/guest", {"configure": ".*", "write": ".*", "read": ".*"})
        lone.api.delete(path_of("queues", "shop", "orders"))

    with interposed(lone, "restore/messages", 2, interrupt) as run:
        assert "delete the archive's vhosts" in refusal(run("restore", archive, "--vhost", "shop"))
    assert length(restore_shop(lone, archive), "orders") == 2
    assert lone.api.get("definitions")["parameters"] == [parameter]


def test_a_copy_starts_no_shovel_unless_told_to_and_names_stray_shards(lone, shop, archive):
    value = {"src-uri": "amqp:///shop", "src-queue": "a", "dest-uri": "amqp:///shop", "dest-queue": "b"}
    lone.api.put("parameters/shovel/shop/s", {"value": value})
    fill(shop, "sharding: clicks - elsewhere - 0", [])
    succeed(lone.cli("backup", archive, "--vhost", "shop"))

    for flags, stopped in [([], True), (["--start-bridges"], False)]:
        lone.api.delete("vhosts/shop")
        said = succeed(lone.cli("restore", archive, *flags)).stdout
        assert ("upstreams are stopped: 1" in said, "cluster lacks: 1" in said) == (stopped, True)
        assert lone.api.get("definitions")["parameters"][0].get("stopped", False) == stopped


def test_a_restore_waits_for_an_alarm_to_end(lone, shop, start_cluster, archive):
    fill(shop, "orders", [b"two lamps"])
    succeed(lone.cli("backup", archive, "--vhost", "shop"))
    node = start_cluster(1, "--memory-limit", "64KiB")[0]
    wait_for(lambda: node.api.get("nodes/n1").get("mem_alarm"), "the alarm")

    def end_the_alarm():
        node.flags = []
        node.restart()

    with interposed(node, "restore/messages", 2, end_the_alarm) as run:
        assert "Waiting until no node has" in succeed(run("restore", archive)).stderr
    assert bodies(channel_of(node, "shop"), "orders") == [b"two lamps"]
