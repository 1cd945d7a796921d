"""Whenever nodes refuse each other, both say why."""

import pytest

from support import wait_for
from support.certificates import Authority


@pytest.fixture(scope="module")
def tls_flags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ours, theirs = Authority(folder), Authority(folder, "other-ca")
    on = ["--cluster-tls", "true"]
    for_servers = [*on, *ours.flags(ours.issue("server", usage="serverAuth"))]
    return {
        "good": [*on, *ours.flags(ours.issue("good")), "--tls-client-certs", "required"],
        "plain": [],
        "another authority": [*on, *theirs.flags(theirs.issue("foreign"))],
        "another name": [*on, *ours.flags(ours.issue("misnamed", host="DNS:elsewhere.example"))],
        "for servers": for_servers,
        "for servers, optional": [*for_servers, "--tls-client-certs", "optional"],
    }


def readiness(node):
    return node.api.request("GET", "health/ready", auth=None).json().get("reason", "")


@pytest.mark.parametrize(
    ("fault", "the_others_say", "it_says"),
    [
        ("plain", "wrong version number", "it speaks TLS, and this node does not"),
        ("another authority", "certificate was refused", "certificate was refused"),
        ("another name", "IP address mismatch", "bad certificate"),
        ("for servers", "certificate purpose", "unsupported certificate"),
    ],
)
def test_a_member_with_a_tls_fault_is_explained_at_both_ends(start_cluster, tls_flags, fault, the_others_say, it_says):
    cluster = start_cluster(3, "--password-iterations", "1000", start=False)
    healthy, _, faulty = cluster
    plain_flags = faulty.flags
    for node in cluster:
        node.flags = [*node.flags, *tls_flags["good"]]
    cluster.start()

    faulty.flags = [*plain_flags, *tls_flags[fault]]
    faulty.restart(wait=False)
    for node, cause in [(healthy, the_others_say), (faulty, it_says)]:
        wait_for(lambda node=node, cause=cause: cause in node.cli("status").stdout, f"{node.name} to show the cause")
        assert cause in node.log()
    assert "TLS" in readiness(faulty)
    assert "warren recover" not in readiness(faulty)
    assert healthy.ready

    faulty.flags = [*plain_flags, *tls_flags["good"]]
    faulty.restart()
    wait_for(lambda: healthy.api.get("overview")["warnings"] == [], "the warning to go")


def test_a_node_that_cannot_join_for_want_of_tls_says_so(start_cluster, tls_flags):
    cluster = start_cluster(2, start=False)
    for node in cluster:
        node.flags += tls_flags["good"]
    joiner = cluster.start().join(wait=False)

    wait_for(lambda: "as when only one end speaks TLS" in readiness(joiner), "the cause")
    status = joiner.cli("status")
    assert "cluster-tls" in status.stdout + status.stderr


def test_certificates_for_servers_only_suffice_where_client_certificates_are_optional(start_cluster, tls_flags):
    cluster = start_cluster(3, *tls_flags["for servers, optional"])
    assert cluster[0].api.get("overview")["warnings"] == []
