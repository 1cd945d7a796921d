"""Members whose clocks differ."""

import re
import subprocess
from pathlib import Path

import pytest

from support import wait_for


@pytest.fixture
def skewed_cluster(start_cluster):
    """The clock of n3 is an hour ahead."""
    cluster = start_cluster(3, start=False)
    cluster["n3"].wrapper = ["faketime", "--exclude-monotonic", "-m", "-f", "+1h"]
    yield cluster.start()
    for left_by_faketime in Path("/dev/shm").glob(f"*faketime_*_{cluster['n3'].pid}"):
        left_by_faketime.unlink()


def test_a_member_whose_clock_is_ahead_is_warned_of(skewed_cluster):
    n1, _, n3 = skewed_cluster
    for node, warning in [(n1, "the clock of n3 is 3600 s ahead of"), (n3, "the clock of n1 is 3600 s behind")]:
        wait_for(lambda node=node, warning=warning: warning in node.cli("status").stdout, "the warning")
        assert node.log().count(warning) == 1

    def offsets():
        metrics = n1.api.request("GET", "../metrics").text
        found = re.findall(r'^warren_peer_clock_offset_seconds\{peer="(\w+)"\} (.*)', metrics, re.MULTILINE)
        return {peer: round(float(seconds)) for peer, seconds in found}

    wait_for(lambda: offsets() == {"n2": 0, "n3": 3600}, "the metric")
    assert "the clock of n2" not in n1.log()


def test_timers_work_on_a_machine_that_has_been_suspended(start_cluster):
    """Its boot clock is then ahead of its monotonic clock, as it is in this time namespace."""
    suspended = ["unshare", "--user", "--map-root-user", "--time", "--boottime", "86400"]
    if subprocess.run([*suspended, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this machine has no time namespaces")
    node = start_cluster(1, start=False)[0]
    node.wrapper = suspended
    channel = node.start().connect().channel()
    channel.confirm_delivery()
    channel.queue_declare("expired")
    channel.queue_declare(
        "brief", arguments={"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "expired", "x-message-ttl": 100}
    )
    channel.basic_publish("", "brief", b"expires")
    assert wait_for(lambda: channel.basic_get("expired")[2], "the message to expire") == b"expires"
