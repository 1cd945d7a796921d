"""The Go client of the management API, rabbit-hole, against three nodes. scripts/interop builds it."""

import subprocess
from pathlib import Path

import pika
import pytest

from support import PATIENCE, wait_for

PROGRAM = Path(__file__).parents[2] / "build-interop" / "rabbit-hole"


def test_rabbit_hole_provisions_uses_and_removes_a_vhost(cluster):
    command = [PROGRAM, cluster[0].http_url, cluster[1].http_url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout.readline() == "connect\n"
        connection = cluster[2].connect("shop", ("till", "secret"))
        connection.channel().basic_consume("idle", lambda *_: None)
        program.communicate("\n", timeout=PATIENCE)
    assert program.returncode == 0
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="Closed via management API"):
        wait_for(lambda: connection.process_data_events(0))
    assert [user["name"] for user in cluster[2].api.get("users")] == ["guest"]
