"""A node proves that it is who, and when, it was: empty, cloned, older and mismatched data directories."""

import shutil

import pika
import pytest

from support import Cluster, run_warren, wait_for
from support.recovering import label_of, recover, recover_with_survivor


def trouble(node):
    return node.api.request("GET", "health/ready", auth=None).text


def publish(node, queue, *bodies):
    with node.connect() as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.queue_declare(queue, durable=True)
        for body in bodies:
            channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2))


def take(node, queue, count):
    wait_for(lambda: node.api.queue(queue).get("messages") == count, f"{count} messages in {queue}")
    with node.connect() as connection:
        channel = connection.channel()
        return [channel.basic_get(queue, auto_ack=True)[2] for _ in range(count)]


def copy_of(path, name="copy"):
    return shutil.copytree(path, path.with_name(f"{path.name}.{name}"))


def replace(path, source):
    shutil.rmtree(path, ignore_errors=True)
    source.rename(path)


def refusal(node):
    result = run_warren(*node.arguments(), env=node.env)
    assert result.returncode == 1, result.stderr
    return result.stderr


@pytest.fixture
def twin(cluster, tmp_path):
    """A second process named n1, with n1's settings but ports and a directory of its own."""
    with Cluster(tmp_path / "elsewhere", 1) as other:
        node = other[0]
        node.env = cluster[0].env
        node.flags = [node.cluster_address if flag == cluster[0].cluster_address else flag for flag in cluster[0].flags]
        node.flags += ["--advertise", node.cluster_address]
        yield node


def test_a_node_that_starts_once_without_its_volume_gets_its_queues_back(cluster):
    n1, n2, _ = cluster
    publish(n1, "unmirrored", b"a rug")
    n1.stop()
    volume = n1.data_dir.rename(n1.data_dir.with_name("volume"))
    n1.start()
    wait_for(lambda: "now known as n1.old" in n2.log(), "the old directory to be remembered")
    n1.stop()

    replace(n1.data_dir, volume)
    n1.start()

    assert take(n2, "unmirrored", 1) == [b"a rug"]
    assert [each["name"] for each in n2.api.get("nodes")] == ["n1", "n2", "n3"]


def test_what_only_a_lost_disk_held_is_written_off_when_an_operator_says_so(cluster):
    n1, n2, _ = cluster
    publish(n1, "unmirrored", b"a rug")
    n1.wipe()
    n1.start()

    refused = n2.api.request("DELETE", "nodes/n1.old")
    assert "n1.old has the last complete copy of queue 'unmirrored'" in refused.text
    assert n2.api.request("DELETE", "nodes/n1.old", params={"accept_loss": "true"}).ok
    wait_for(lambda: n2.api.queue("unmirrored")["state"] == "running", "the queue to start again, empty")


def test_an_empty_namesake_does_not_take_the_place_of_a_member_that_restarts(cluster, twin):
    n1, n2, _ = cluster
    publish(n1, "unmirrored", b"a rug")
    twin.start(wait=False)
    wait_for(lambda: "will not replace it" in trouble(twin), "the namesake to give up")

    n1.kill()
    n2.api.put("vhosts/meanwhile")  # It is answered only once n1's lease has run out.
    n1.start()

    assert take(n2, "unmirrored", 1) == [b"a rug"]
    assert not twin.ready


def test_a_clone_of_a_running_node_never_runs(cluster, twin):
    n1, n2, _ = cluster
    publish(n1, "unmirrored", b"first")
    n1.freeze()
    shutil.copytree(n1.data_dir, twin.data_dir)
    n1.thaw()
    twin.start(wait=False)
    wait_for(lambda: "it is a copy of the directory that n1 is running on" in trouble(twin), "the clone to know")
    publish(n1, "unmirrored", b"second")

    n1.kill()
    twin.kill()
    assert "must not run as n1" in refusal(twin)
    n1.start()

    assert take(n2, "unmirrored", 2) == [b"first", b"second"]


def test_an_older_copy_is_refused_and_the_latest_comes_back(cluster):
    n1, n2, _ = cluster
    publish(n1, "unmirrored", b"first")
    n1.stop()
    backup = copy_of(n1.data_dir)
    publish(n1.start(), "unmirrored", b"second")
    n1.stop()
    latest = copy_of(n1.data_dir, "latest")

    replace(n1.data_dir, backup)
    n1.start(wait=False)
    wait_for(lambda: "older copy" in trouble(n1) and "older copy" in n2.log(), "both ends to say why")
    n1.stop()
    replace(n1.data_dir, latest)
    n1.start()

    assert take(n2, "unmirrored", 2) == [b"first", b"second"]


def test_a_restored_majority_serves_and_the_member_that_was_not_restored_is_refused(cluster):
    n1, n2, n3 = cluster
    publish(n1, "unmirrored", b"backed up")
    for node in cluster:
        node.stop()
    backups = {node: copy_of(node.data_dir) for node in (n1, n2)}
    publish(cluster.start()[0], "unmirrored", b"later")
    n3.api.put("vhosts/later")  # So n3 has applied all that came before, the others' starts included.
    cluster.kill()

    n3.start(wait=False)
    for node, backup in backups.items():
        replace(node.data_dir, backup)
        node.start(wait=False)

    assert take(n2.wait_until_ready(), "unmirrored", 1) == [b"backed up"]
    wait_for(lambda: "older copy" in trouble(n3), "n3 to say why it is left out")
    n3.wipe()
    n3.start()


def test_a_lone_node_refuses_to_start_without_its_messages(node):
    publish(node, "orders", b"a lamp")
    node.stop()
    volume = (node.data_dir / "messages").rename(node.data_dir.with_name("volume"))

    assert "messages is missing or empty" in refusal(node)
    assert not (node.data_dir / "messages").exists()
    volume.rename(node.data_dir / "messages")
    assert take(node.start(), "orders", 1) == [b"a lamp"]


def test_a_member_that_starts_once_without_its_messages_erases_no_mirror(cluster):
    n1, n2, _ = cluster
    n1.api.set_policy("two", "", {"ha-mode": "nodes", "ha-params": ["n1", "n2"]})
    publish(n1, "orders", b"a lamp")
    n2.stop()
    n1.stop()
    volume = (n1.data_dir / "messages").rename(n1.data_dir.with_name("volume"))

    assert "messages is missing or empty" in refusal(n1)
    volume.rename(n1.data_dir / "messages")
    n1.start()
    assert take(n2.start(), "orders", 1) == [b"a lamp"]


def test_an_older_catalog_is_refused_until_an_operator_accepts_it(node):
    publish(node, "orders", b"a lamp")
    node.stop()
    backup = copy_of(node.data_dir)
    publish(node.start(), "orders", b"a chair")
    node.stop()
    shutil.copy(backup / "cluster.db", node.data_dir)

    assert "messages is newer than cluster.db" in refusal(node)
    assert run_warren("recover", "--data-dir", node.data_dir, "--accept-loss").returncode == 0
    assert take(node.start(), "orders", 2) == [b"a lamp", b"a chair"]


def test_a_backup_is_not_mixed_with_what_a_crash_left(node):
    publish(node, "orders", b"a lamp")
    node.stop()
    backup = copy_of(node.data_dir)
    publish(node.start(), "later", b"a chair")
    node.kill()
    shutil.copytree(backup, node.data_dir, dirs_exist_ok=True)

    assert "restore a backup into an empty directory" in refusal(node)
    replace(node.data_dir, backup)
    assert take(node.start(), "orders", 1) == [b"a lamp"]


def test_a_directory_knows_its_own_name(node, monkeypatch):
    node.stop()
    arguments = node.arguments()
    monkeypatch.setattr(node, "arguments", lambda: [word for word in arguments if word not in ("--name", "n1")])

    assert [each["name"] for each in node.start().api.get("nodes")] == ["n1"]


def test_one_node_grows_to_three_by_naming_them_as_peers(start_cluster):
    cluster = start_cluster(3, start=False)
    n1, _, n3 = cluster
    clustered, n1.flags = n1.flags, []
    publish(n1.start(), "orders", b"a lamp")
    n1.stop()

    n1.flags = clustered
    cluster.start()

    assert take(n3, "orders", 1) == [b"a lamp"]


def test_a_wiped_sole_founder_does_not_serve_as_a_second_cluster(start_cluster):
    cluster = start_cluster(1, start=False)
    n1 = cluster[0]
    n1.flags = ["--cluster", n1.cluster_address, "--peers", f"n1={n1.cluster_address}"]
    n1.start()
    others = [cluster.join(), cluster.join()]
    cluster.kill()
    n1.wipe()
    n1.start()

    for node in others:
        node.start(wait=False)

    wait_for(lambda: "have founded a second one" in trouble(n1), "n1 to stand down")
    others[0].wait_until_ready()


def test_recovery_keeps_a_queue_whose_copy_is_on_another_survivor(start_cluster):
    cluster = start_cluster(5)
    n1, n2, *lost = cluster
    publish(n2, "orders", b"a lamp")
    for node in cluster:
        node.freeze()
    cluster.kill()
    for node in lost:
        node.wipe()

    assert "n2 has a complete copy of 1 of these" in recover(n1).stdout
    code = recover_with_survivor(n1, n2)
    assert recover_with_survivor(n1, n2) == code
    n1.start()
    assert recover(n2, "--rejoin", code, "--yes").returncode == 0
    n2.start()

    assert take(n1, "orders", 1) == [b"a lamp"]


def test_recovery_refuses_the_survivor_that_knows_less_and_a_rejoin_that_nobody_expects(cluster):
    n1, n2, _ = cluster
    n1.kill()
    publish(n2, "orders", b"a lamp")
    cluster.kill()

    backwards = recover(n1, "--survivor", label_of(n2), "--yes")
    assert backwards.returncode == 1
    assert f"Recover n2 instead, with --survivor {label_of(n1)}" in backwards.stderr
    assert "NAME@TERM.ENTRY" in recover(n2, "--survivor", "n1", "--yes").stderr
    assert "not the code for this directory" in recover(n2, "--rejoin", "12345678", "--yes").stderr
    assert take(cluster.start()[0], "orders", 1) == [b"a lamp"]


def test_a_snapshot_from_earlier_in_the_same_run_is_refused_and_the_latest_comes_back(cluster):
    n1, n2, _ = cluster
    generation = n1.data_dir / "messages" / "generation-0"
    publish(n1, "unmirrored", b"first")
    wait_for(generation.exists, "a generation")
    n1.freeze()
    snapshot = copy_of(n1.data_dir)
    n1.thaw()
    sent = [b"first"]

    def others_have_heard():
        sent.append(b"later")
        publish(n1, "unmirrored", sent[-1])
        then, now = (path.read_bytes()[:8] for path in (snapshot / "messages" / generation.name, generation))
        return int.from_bytes(now, "little") > int.from_bytes(then, "little") + 1

    wait_for(others_have_heard, "the generation to rise twice")
    n1.kill()
    latest = copy_of(n1.data_dir, "latest")

    replace(n1.data_dir, snapshot)
    n1.start(wait=False)
    wait_for(lambda: "older copy" in trouble(n1), "the snapshot to be refused")
    n1.kill()
    replace(n1.data_dir, latest)
    n1.start()

    assert take(n2, "unmirrored", len(sent)) == sent


def test_a_node_confirms_nothing_into_files_that_were_deleted_under_it(node):
    publish(node, "orders", b"a lamp")
    shutil.rmtree(node.data_dir / "messages")

    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="check its disk"):
        publish(node, "orders", b"a chair")
    assert "messages/journal-0: No such file" in node.log()


def test_each_replaced_directory_has_a_name_of_its_own_and_is_warned_of(cluster):
    n1, n2, _ = cluster
    for queue in ("first", "second"):
        publish(n1, queue, b"a rug")
        n1.wipe()
        n1.start()

    first, second = (n2.api.queue(queue)["node"] for queue in ("first", "second"))
    assert first == "n1.old"
    assert second.startswith("n1.old-")
    assert f"{second} has the last complete copy of queue 'second'" in " ".join(n2.api.get("overview")["warnings"])
    assert n2.api.request("DELETE", f"nodes/{second}", params={"accept_loss": "true"}).ok
    wait_for(lambda: n2.api.queue("second")["state"] == "running", "the second queue to start again")
    assert n2.api.queue("first")["node"] == "n1.old"
