"""The sub-commands that call a running node."""

import json
from pathlib import Path

import pytest

from support import Api, run_warren, wait_for


@pytest.fixture(scope="module")
def nodes(start_shared_cluster):
    return start_shared_cluster(3)


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def rows(result):
    return [line.split() for line in output(result).splitlines()]


def declare_mirrored(cluster, name):
    output(cluster[0].cli("set-policy", name, f"^{name}$", '{"ha-mode":"all"}'))
    cluster[0].api.put(f"queues/%2F/{name}", {"durable": True})
    cluster.wait_for_mirrors(name, 2)


def test_status_shows_every_node(nodes):
    wait_for(lambda: "3 of 3 nodes running" in output(nodes[1].cli("status")), "all nodes to show")
    assert [row[:2] for row in rows(nodes[1].cli("status"))[-3:]] == [[f"n{i}", "running"] for i in (1, 2, 3)]
    assert len(json.loads(output(nodes[1].cli("status", "--json")))["nodes"]) == 3


def test_exit_codes_tell_a_refusal_from_an_absent_node(nodes, start_cluster):
    absent = start_cluster(1, start=False)[0].cli("status")
    assert (absent.returncode, "Connection refused" in absent.stderr) == (3, True)
    stranger = nodes[0].cli("status", "--user", "nobody")
    assert (stranger.returncode, "refused as user nobody" in stranger.stderr) == (1, True)
    invalid = nodes[0].cli("set-policy", "p", "^p", '{"ha-mode":"most"}')
    assert (invalid.returncode, "exactly" in invalid.stderr) == (1, True)
    assert nodes[0].cli("set-policy", "p", "^p", "ha-mode=all").returncode == 2


def test_a_nodes_own_password_is_not_sent_to_a_given_url(start_cluster):
    login = {"WARREN_DEFAULT_USER": "root", "WARREN_DEFAULT_PASS": "secret"}
    node = start_cluster(1, env=login)[0]
    inside = login | {"WARREN_HTTP": f"127.0.0.1:{node.http_port}"}
    assert "root" in output(run_warren("list-users", env=inside))
    assert run_warren("list-users", "--url", node.http_url, "--user", "root", env=inside).returncode == 1


def test_a_policy_is_previewed_set_listed_and_deleted(nodes):
    cli = nodes[0].cli
    nodes[0].api.put("queues/%2F/plans", {"durable": True, "node": "n1"})
    policy = ["set-policy", "plans", "^plans$", '{"ha-mode":"all"}', "--priority", "-2"]
    assert rows(cli(*policy, "--dry-run"))[1][:2] == ["plans", "n2,n3"]
    assert "plans" not in output(cli("list-policies"))

    output(cli(*policy))
    nodes.wait_for_mirrors("plans", 2)
    [listed] = [row for row in rows(cli("list-queues")) if row[1] == "plans"]
    assert sorted(listed.pop(6).split(",")) == ["n2", "n3"]
    assert listed == ["/", "plans", "0", "0", "0", "n1", "safe", "plans"]
    assert ["/", "plans", "^plans$", "all", "-2", '{"ha-mode":"all"}'] in rows(cli("list-policies", "--vhost", "/"))
    assert "plans" in output(cli("events"))

    output(cli("delete-policy", "plans"))
    assert cli("delete-policy", "plans").returncode == 1


def test_a_user_is_added_changed_and_deleted(nodes):
    node = nodes[0]
    output(node.cli("add-vhost", "a/b c"))
    output(node.cli("add-user", "ann", "--tags", "management", "--vhost", "a/b c", stdin="p@ss/1\n"))
    node.connect("a/b c", ("ann", "p@ss/1")).close()
    assert "exists already" in node.cli("add-user", "ann", stdin="other").stderr
    assert "a/b c" in output(node.cli("list-vhosts", "--url", node.http_url.replace("//", "//ann:p%40ss%2F1@") + "/#/"))

    output(node.cli("change-password", "ann", stdin="second"))
    assert Api(node.http_url, ("ann", "second")).get("whoami")["tags"] == ["management"]
    output(node.cli("set-permissions", "ann", "^$", "^a", ".*"))
    assert node.api.get("permissions/%2F/ann")["write"] == "^a"
    output(node.cli("delete-user", "ann"))
    assert "ann" not in output(node.cli("list-users"))


def test_definitions_travel_to_another_cluster(nodes, node, tmp_path):
    nodes[0].api.put("queues/%2F/travels", {"durable": True})
    file = tmp_path / "definitions.json"
    output(nodes[0].cli("export", file))
    assert file.stat().st_mode & 0o077 == 0

    output(node.cli("import", file, "--dry-run"))
    assert node.api.get("queues") == []
    output(node.cli("import", "-", stdin=file.read_text()))
    assert node.api.queue("travels")["durable"]


def test_masters_are_moved_drained_and_rebalanced(cluster):
    cli = cluster[0].cli
    for name in ("a", "b", "c"):
        declare_mirrored(cluster, name)
        assert output(cli("move-master", name, "n2")) == "The master is on n2.\n"
    assert output(cli("drain", "n2")) == "n2 is drained.\n"
    assert "n2" not in [queue["node"] for queue in json.loads(output(cli("list-queues", "--json")))]
    assert json.loads(output(cli("stop-impact", "n2", "--json")))["safe"]

    output(cli("resume", "n2"))
    assert rows(cli("rebalance"))[1:] == [["n1", "1"], ["n2", "1"], ["n3", "1"]]


def test_what_may_lose_messages_needs_consent(cluster):
    cli = cluster[0].cli
    cluster[0].api.put("queues/%2F/lonely", {"durable": True, "node": "n3"})
    impact = cli("stop-impact", "n3")
    assert (impact.returncode, "lonely" in impact.stdout) == (1, True)

    cluster["n3"].kill()
    wait_for(lambda: "--accept-loss" in cli("force-promotion", "lonely").stderr, "the warning")
    assert cli("remove-member", "n3").returncode == 1
    output(cli("force-promotion", "lonely", "--node", "n2", "--accept-loss"))
    assert cluster.master_of("lonely").name == "n2"
    output(cli("remove-member", "n3"))
    wait_for(lambda: [node["name"] for node in cluster[0].api.get("nodes")] == ["n1", "n2"], "n3 to leave")


def test_a_backlog_is_browsed_and_moved_and_its_jobs_are_listed(nodes):
    cli = nodes[1].cli
    with nodes[0].connect() as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        for name in ("stuck", "spare"):
            channel.queue_declare(name)
        for number in range(30):
            channel.basic_publish("", "stuck", f"job-{number}")
    assert [row[-1] for row in rows(cli("browse", "stuck", "--limit", 2))] == ["BODY", "job-0", "job-1"]
    assert json.loads(output(cli("browse", "stuck", "--routing-key", "other", "--json"))) == []

    moved = cli("move", "stuck", "--to-queue", "spare", "--limit", 10, "--rate", 20)
    assert output(moved) == "Messages moved: 10.\n"
    assert "." * 6 + "]" in moved.stderr and moved.stderr.endswith(f"[{'#' * 30}] 10 of 10\n")
    assert rows(cli("jobs"))[1][1:] == ["/", "stuck", "queue", "spare", "done", "10", "10", "0", "-", "-"]

    stopped = cli("move", "stuck", "--to-exchange", "amq.direct", "--new-routing-key", "nowhere")
    assert (stopped.returncode, "'nowhere' is unroutable" in stopped.stderr) == (1, True)
    for misuse in ([], ["--to-origin", "--to-queue", "spare"], ["--to-origin", "--rate", "fast"]):
        assert cli("move", "stuck", *misuse).returncode == 2

    job = json.loads(output(cli("move", "stuck", "--to-queue", "spare", "--rate", 1, "--no-wait", "--json")))["id"]
    assert output(cli("cancel-job", job)) == f"Job {job} is cancelled.\n"
    assert cli("cancel-job", job + 1).returncode == 1


def test_every_command_has_help():
    commands = [
        line.split()[0]
        for line in output(run_warren("--help")).splitlines()
        if line[:3].strip().islower() and line.startswith("  ")
    ]
    assert len(commands) > 20
    page = (Path(__file__).parents[3] / "docs" / "cli.md").read_text()
    for command in commands:
        assert f"warren {command}" in output(run_warren(command, "--help"))
        assert f"`{command}" in page


def test_beside_a_node_without_plain_http_a_command_takes_its_https_port(start_cluster):
    port = start_cluster(1, start=False)[0].http_port
    result = run_warren("ready", env={"WARREN_HTTP": "off", "WARREN_HTTPS": f"0.0.0.0:{port}"})
    assert f"https://localhost:{port}" in result.stderr
