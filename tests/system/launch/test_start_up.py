"""The launch contract: settings, start-up failures and signals."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pika
import pytest

from support import Api, run_warren, wait_for, warren_binary


@pytest.fixture
def unstarted(start_cluster):
    return start_cluster(1, start=False)[0]


def refusal(result, code=1):
    assert (result.returncode, len(result.stderr.splitlines())) == (code, 1), result.stderr
    return result.stderr


def test_the_version_is_printed():
    assert run_warren("--version").stdout.startswith("warren 0.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "--data-dri", "x"], "unknown option --data-dri. Did you mean --data-dir?"),
        (["stauts"], "unexpected word stauts. Did you mean status?"),
        (["serve", "--name"], "--name"),
        (["serve", "--threads", "many"], "--threads: expected a whole number from 1 to 256, not 'many'"),
        (["serve", "--name", "a\nb"], r"not 'a\nb'"),
        (["serve", "--config", "absent.conf"], "cannot read the configuration file absent.conf: No such file"),
        (["drain"], "node is required"),
    ],
)
def test_wrong_usage_gives_one_line_and_exit_code_2(arguments, cause):
    assert cause in refusal(run_warren(*arguments), 2)


@pytest.mark.parametrize("kind", ["amqp", "http", "cluster"])
def test_a_taken_port_is_named(start_cluster, kind):
    node = start_cluster(2, start=False)[0]
    port = getattr(node, f"{kind}_port")
    with socket.create_server(("127.0.0.1", port)):
        line = refusal(run_warren(*node.arguments(), env=node.env))
    assert f"127.0.0.1:{port}: Address already in use" in line


def test_a_data_directory_serves_one_process(node):
    assert f"{node.data_dir}: it is locked by another Warren process" in refusal(run_warren(*node.arguments()))
    assert node.ready


def test_a_file_is_no_data_directory(unstarted):
    unstarted.data_dir.write_text("")
    assert f"{unstarted.data_dir}: Not a directory" in refusal(run_warren(*unstarted.arguments()))


def test_an_unwritable_data_directory_is_named(unstarted):
    unstarted.data_dir.mkdir(mode=0o500)
    if os.geteuid() == 0:
        unstarted.wrapper = ["setpriv", "--bounding-set=-dac_override"]
    assert unstarted.start(wait=False).wait_for_exit() == 1
    assert unstarted.log() == f"warren: cannot use the data directory {unstarted.data_dir}: Permission denied\n"


def test_a_data_directory_keeps_its_name(node):
    node.stop()
    line = refusal(run_warren(*node.arguments(), "--name", "other"))
    assert "n1" in line
    assert "other" in line


def test_a_wrong_cluster_secret_is_named_and_never_logged(start_cluster):
    cluster = start_cluster(2, env={"WARREN_CLUSTER_SECRET": "right-carrot"}, start=False)
    cluster[1].env["WARREN_CLUSTER_SECRET"] = "wrong-carrot"
    for node in cluster:
        node.start(wait=False)
    for node in cluster:
        wait_for(lambda node=node: "secret" in node.log(), "the log to name the secret")
        assert "carrot" not in node.log()
        assert not node.ready


def test_a_secret_in_a_file_equals_the_same_in_a_variable(start_cluster, tmp_path):
    (tmp_path / "secret").write_text("carrot\r\n", encoding="utf-16")
    cluster = start_cluster(2, env={"WARREN_CLUSTER_SECRET": "carrot"}, start=False)
    cluster[1].env = {"WARREN_CLUSTER_SECRET_FILE": str(tmp_path / "secret")}
    assert [node["running"] for node in cluster.start()[0].api.get("nodes")] == [True, True]


def test_a_file_saved_on_windows_configures_the_node(unstarted, tmp_path):
    settings = "# Ours\r\nDefault_User = ann\r\ndefault-pass = 'pä ss'\r\nthreads = 3\r\nlog-format = json\r\n"
    (tmp_path / "warren.conf").write_text(settings, encoding="utf-16")
    unstarted.env["WARREN_CONFIG"] = str(tmp_path / "warren.conf")
    node = unstarted.start()

    assert Api(node.http_url, (b"ann", "pä ss".encode())).get("whoami")["name"] == "ann"
    assert node.api.request("GET", "whoami").status_code == 401
    threads = [path.read_text() for path in Path(f"/proc/{node.pid}/task").glob("*/comm")]
    assert sum(name.startswith("loop-") for name in threads) == 3
    assert {json.loads(line)["node"] for line in node.log().splitlines()} == {"n1"}


def test_definitions_are_imported_at_the_start(unstarted, tmp_path):
    queue = {"name": "orders", "vhost": "/", "durable": True}
    (tmp_path / "definitions.json").write_text(json.dumps({"queues": [queue]}), encoding="utf-8-sig")
    unstarted.flags += ["--definitions", tmp_path / "definitions.json"]
    assert unstarted.start().api.queue("orders")["durable"]


def test_broken_definitions_are_refused_before_anything_is_made(unstarted, tmp_path):
    (tmp_path / "definitions.json").write_text('{\n"queues": [}')
    assert "line 2" in refusal(run_warren(*unstarted.arguments(), "--definitions", tmp_path / "definitions.json"))
    assert not unstarted.data_dir.exists()


def test_data_is_private_to_its_owner(node):
    assert [path for path in [node.data_dir, *node.data_dir.rglob("*")] if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_clients_with_320_and_exits_0(node, number):
    connection = node.connect()
    node.signal(signal.SIGHUP)
    wait_for(lambda: "nothing to reload" in node.log(), "the reload")
    node.signal(number)
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker) as closed:
        wait_for(lambda: connection.process_data_events(0.1), "the close")
    assert closed.value.reply_code == 320
    assert node.wait_for_exit() == 0


def test_a_node_that_waits_for_its_peers_says_so_and_can_be_stopped(start_cluster):
    node = start_cluster(3, start=False)[0].start(wait=False)
    answer = wait_for(lambda: [node.api.request("GET", "health/ready", auth=None)], "the HTTP port")[0]
    assert answer.status_code == 503
    assert node.cli("ready").returncode == 1
    node.stop()


def test_completion_offers_commands_and_flags():
    def offered(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _warren "$1" "${!#}"; echo "${COMPREPLY[*]}"'
        completion = Path(__file__).parents[3] / "packaging" / "completion.bash"
        return subprocess.check_output(["bash", "-c", script, completion, warren_binary(), *words], text=True).split()

    assert offered("stat") == ["status"]
    assert offered("serve", "--data") == ["--data-dir"]
    assert offered("migrate", "sta") == ["start", "status"]
    assert offered("migrate", "start", "--take") == ["--take-all"]
