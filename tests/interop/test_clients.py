"""Real client libraries against three nodes with every queue mirrored. scripts/interop builds and runs them.

Each client is a program, run as `PROGRAM SCENARIO URL...`, that prints what it sees, one event a line:

    work      two workers share the tasks 0 to 19           worker W TASK
    pubsub    two subscribers each hear the news 0 to 4     subscriber S NEWS
    rpc       a server squares 0 to 4                       answer N SQUARE
    failover  0 to 199 are published safely and consumed    received N
              After 99 it prints "halfway" and reads a line. Meanwhile its node, the first, is killed.
"""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUILT = HERE.parents[1] / "build-interop"
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{BUILT}/java/target/classes:{BUILT}/java/target/dependency/*"]
CLIENTS = {
    "pika": [sys.executable, HERE / "python/pika_client.py"],
    "aio-pika": [sys.executable, HERE / "python/aio_pika_client.py"],
    "celery": [sys.executable, HERE / "python/celery_client.py"],
    "java": [*JAVA, "PlainClient"],
    "spring": [*JAVA, "SpringClient"],
    "go": [BUILT / "go-client"],
    "amqplib": ["node", BUILT / "node/client.mjs"],
}
SECONDS_MAX = 180


@pytest.fixture
def run(start_cluster):
    """run(client, scenario) gives the events, without their first word."""
    cluster = start_cluster(3, "--password-hashing", "sha256")
    mirroring = {"ha-mode": "all", "ha-sync-mode": "automatic", "queue-master-locator": "client-local"}
    cluster[0].api.set_policy("mirror", ".*", mirroring)

    def run(client, scenario):
        command = [*CLIENTS[client], scenario, *(node.amqp_url for node in cluster)]
        events = []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as program:
            watchdog = threading.Timer(SECONDS_MAX, program.terminate)
            watchdog.daemon = True
            watchdog.start()
            for line in program.stdout:
                if line == "halfway\n":
                    cluster[0].kill()
                    program.stdin.write("\n")
                else:
                    events.append(tuple(int(word) for word in line.split()[1:]))
            watchdog.cancel()
        assert program.returncode == 0
        assert cluster[0].running == (scenario != "failover")
        return events

    return run


every_client = pytest.mark.parametrize("client", CLIENTS)


@every_client
def test_workers_share_a_queue(run, client):
    events = run(client, "work")
    assert sorted(task for _, task in events) == list(range(20))
    assert {worker for worker, _ in events} == {0, 1}


@every_client
def test_every_subscriber_hears_everything_in_order(run, client):
    events = run(client, "pubsub")
    assert [[news for heard_by, news in events if heard_by == each] for each in (0, 1)] == [list(range(5))] * 2


@every_client
def test_calls_are_answered(run, client):
    assert run(client, "rpc") == [(number, number * number) for number in range(5)]


@every_client
def test_nothing_is_lost_when_the_clients_node_is_killed(run, client):
    assert {number for (number,) in run(client, "failover")} == set(range(200))


def test_celery_retries_and_countdowns_do_not_hold_up_other_tasks(run):
    assert run("celery", "countdown") == [(1,), (3,), (2,)]
