"""A node in a container that the kernel really holds to 256 MiB."""

import json
import subprocess

import pytest

from support import Api, wait_for

CAP_BYTES = 256 << 20


def docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True).strip()


@pytest.fixture
def container():
    cap = ("--memory", str(CAP_BYTES), "--memory-swap", str(CAP_BYTES))
    name = docker("run", "--detach", *cap, "-p", "127.0.0.1::15672", "-e", "WARREN_DEFAULT_PASS=guest", "warren")
    yield name
    docker("rm", "--force", "--volumes", name)


def test_a_node_knows_its_cap_and_takes_a_backlog_of_twice_that(container):
    api = Api(f"http://{docker('port', container, '15672')}")
    assert wait_for(lambda: api.get("nodes")[0].get("mem_limit")) == CAP_BYTES // 10 * 6

    for mode in ("fill", "drain"):
        flags = ("--mode", mode, "--size", "64KiB", "--count", "8192", "--json")
        report = docker("run", "--rm", "--network", f"container:{container}", "warren", "bench", *flags)
        assert json.loads(report)["count"] == 8192
    assert docker("inspect", "--format", "{{.State.Running}} {{.State.OOMKilled}}", container) == "true false"
