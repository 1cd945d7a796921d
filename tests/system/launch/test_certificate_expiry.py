"""Expired certificates are refused, and expiring ones are warned of."""

import re
import shutil
import signal
import time

import pytest

from support import run_warren, wait_for
from support.certificates import Authority

DAY = 86_400


def days_left(node):
    metrics = node.api.request("GET", "../metrics").text
    [expiry] = re.findall(r"^warren_certificate_expiry_timestamp_seconds (\d+)$", metrics, re.MULTILINE)
    return round((int(expiry) - time.time()) / DAY)


@pytest.mark.parametrize("check", [[], ["--check"]])
def test_a_node_does_not_start_with_certificates_that_are_out_of_date(start_cluster, tmp_path, check):
    node = start_cluster(1, start=False)[0]
    current, ended = Authority(tmp_path), Authority(tmp_path, "ended", days=1, age_days=2)
    cases = {
        "old.pem as the TLS certificate: it expired on": current.flags(current.issue("old", days=1, age_days=2)),
        "early.pem as the TLS certificate: it is not valid until": current.flags(current.issue("early", age_days=-2)),
        "ended.pem as the TLS certificate authority: it expired on": ended.flags(current.issue("good")),
    }
    for cause, flags in cases.items():
        result = run_warren(*node.arguments(), *check, "--cluster-tls", "true", *flags)
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert not node.data_dir.exists()


def test_sighup_replaces_an_expiring_certificate_but_not_with_an_expired_one(start_cluster, tmp_path):
    authority = Authority(tmp_path)
    live = authority.issue("live", days=5)
    node = start_cluster(1, "--cluster-tls", "true", *authority.flags(live))[0]
    warning = "a TLS certificate of this node expires on"
    assert warning in node.log()
    assert warning in node.cli("status").stdout
    assert warning in run_warren(*node.arguments(), "--check").stderr
    assert days_left(node) == 5
    spans = {"4/days": 200, "1/weeks": 503, "1/eons": 400}
    check = "health/checks/certificate-expiration/"
    assert {span: node.api.request("GET", check + span).status_code for span in spans} == spans

    shutil.copy(authority.issue("expired", days=1, age_days=2), live)
    node.signal(signal.SIGHUP)
    wait_for(lambda: re.search("keeping the old certificates: .* it expired on", node.log()), "the refusal")
    assert days_left(node) == 5

    shutil.copy(authority.issue("renewed", days=90), live)
    node.signal(signal.SIGHUP)
    wait_for(lambda: days_left(node) == 90, "the renewal")
    assert warning not in node.cli("status").stdout
