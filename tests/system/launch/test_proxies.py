"""Behind load balancers and reverse proxies, and on both versions of IP."""

import socket
import ssl
from contextlib import suppress

import pika
import pytest
import requests
from pika import frame, spec

from support import PATIENCE, Api, run_warren, wait_for
from support.certificates import Authority
from support.node import reserve_port
from support.proxies import haproxy, nginx

BEHIND_A_PROXY = ("--trusted-proxies", "127.0.0.1", "--proxy-protocol", "true", "--http-prefix", "warren/")
AMQP_HEADER = b"AMQP\0\0\x09\x01"


@pytest.fixture(scope="module")
def proxied(start_shared_cluster):
    return start_shared_cluster(3, *BEHIND_A_PROXY)


def dial(port, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", port), PATIENCE, (source, 0))


def header_for(client):
    return f"PROXY TCP4 {client} 192.0.2.1 40000 5672\r\n".encode()


def log_in(connection):
    """Sends a whole handshake as guest, and gives the broker's last answer: OpenOk, Close, or None if it hung up."""
    methods = [spec.Connection.StartOk({}, "PLAIN", "\0guest\0guest"), spec.Connection.TuneOk(1, 131_072, 0)]
    steps = [AMQP_HEADER, frame.Method(0, methods[0]).marshal()]
    steps.append(frame.Method(0, methods[1]).marshal() + frame.Method(0, spec.Connection.Open()).marshal())
    for request in steps:
        try:
            connection.sendall(request)
            answer = getattr(frame.decode_frame(connection.recv(65_536))[1], "method", None)
        except ConnectionError:
            return None
        if not isinstance(answer, spec.Connection.Start | spec.Connection.Tune):
            break
    return answer


def is_admitted(connection):
    return isinstance(log_in(connection), spec.Connection.OpenOk)


def listed(cluster, connection):
    address = connection.getsockname()
    return wait_for(
        lambda: [one for one in cluster[0].api.get("connections") if (one["peer_host"], one["peer_port"]) == address],
        f"a connection from {address}",
    )[0]


@pytest.mark.parametrize("version", ["send-proxy", "send-proxy-v2"])
def test_haproxy_names_the_client(proxied, tmp_path, version):
    with haproxy(proxied, tmp_path, version) as port, dial(port, "127.0.0.2") as client:
        assert is_admitted(client)
        assert listed(proxied, client)["name"].startswith("127.0.0.2:")


def test_haproxy_sends_no_new_client_to_a_drained_node(proxied, tmp_path):
    for name in ("n1", "n2"):
        assert proxied[0].cli("drain", name).returncode == 0
    assert proxied[0].ready
    assert "drained" in proxied[0].api.request("GET", "health/in-service", auth=None).json()["reason"]

    def three_reach_n3():
        with dial(port) as first, dial(port) as second, dial(port) as third:
            return all(is_admitted(one) and listed(proxied, one)["node"] == "n3" for one in (first, second, third))

    with haproxy(proxied, tmp_path) as port:
        wait_for(three_reach_n3, "HAProxy to notice")
    for name in ("n1", "n2"):
        assert proxied[0].cli("resume", name).returncode == 0
    assert proxied[0].api.request("GET", "health/in-service", auth=None).ok


def test_guest_is_kept_from_a_client_elsewhere_though_the_proxy_is_here(proxied):
    for client, admitted in {"127.0.0.1": True, "192.0.2.7": False}.items():
        with dial(proxied[0].amqp_port) as connection:
            for byte in header_for(client):
                connection.sendall(bytes([byte]))
            assert is_admitted(connection) == admitted
        assert proxied[0].api.request("GET", "whoami", headers={"X-Forwarded-For": client}).ok == admitted
    assert "192.0.2.7:40000" in proxied[0].log_file.read_text()


def test_a_header_is_required_of_a_proxy_and_refused_from_anyone_else(proxied):
    node = proxied[1]
    with dial(node.amqp_port) as silent_proxy:
        assert log_in(silent_proxy) is None
    assert "sent no PROXY header" in node.log_file.read_text()
    with dial(node.amqp_port, "127.0.0.2") as direct:
        assert is_admitted(direct)
    with dial(node.amqp_port, "127.0.0.2") as pretender:
        pretender.sendall(header_for("127.0.0.1"))
        assert log_in(pretender) is None
    assert "it sent a PROXY header" in node.log_file.read_text()


def test_the_header_comes_before_tls(start_cluster, tmp_path):
    authority = Authority(tmp_path)
    with reserve_port() as reservation:
        port = reservation.getsockname()[1]
        flags = [*authority.flags(authority.issue("n1")), "--amqps", f"127.0.0.1:{port}"]
        node = start_cluster(1, *flags, *BEHIND_A_PROXY)[0]
    plain = dial(port)
    plain.sendall(header_for("127.0.0.9"))
    context = ssl.create_default_context(cafile=flags[flags.index("--tls-ca") + 1])
    with context.wrap_socket(plain, server_hostname="127.0.0.1") as secure:
        assert is_admitted(secure)
        (connection,) = wait_for(lambda: node.api.get("connections"), "the connection")
    assert (connection["peer_host"], connection["ssl"]) == ("127.0.0.9", True)


def test_nginx_names_the_client_and_keeps_the_default_vhost_under_a_prefix(proxied, tmp_path):
    with nginx(proxied, tmp_path) as port:
        url = f"http://127.0.0.1:{port}/warren"
        assert requests.get(url, timeout=PATIENCE).url == url + "/"
        Api(url).put("queues/%2F/a%2Fb")
        assert run_warren("delete-queue", "a/b", "--url", url).returncode == 0

        with dial(port, "127.0.0.2") as client:
            head = "PUT /warren/api/vhosts/far HTTP/1.0\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n"
            client.sendall(f"{head}X-Forwarded-For: 192.0.2.7\r\n\r\n".encode())
            assert b" 201 " in client.recv(100)
    (event,) = [event for event in proxied[0].api.get("events") if event.get("action") == "vhost_created"]
    assert event["address"] == "127.0.0.2:0"


def test_forwarded_for_is_ignored_without_trusted_proxies(shared_cluster):
    assert shared_cluster[0].api.request("GET", "whoami", headers={"X-Forwarded-For": "192.0.2.7"}).ok


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--proxy-protocol", "true"], "needs trusted-proxies"),
        (["--trusted-proxies", "10.0.0.0/8,balancer"], "not 'balancer'"),
        (["--http-prefix", "/api"], "outside /api"),
        (["--http-prefix", "/.."], "not '/..'"),
    ],
)
def test_a_mistaken_setting_is_named(flags, cause):
    refused = run_warren("serve", "--check", *flags)
    assert refused.returncode != 0 and cause in refused.stderr


def test_a_port_without_a_host_takes_both_versions_of_ip(start_cluster):
    node = start_cluster(1, start=False)[0]
    node.flags += ["--amqp", node.amqp_port]
    node.start()
    hosts = ["127.0.0.1"]
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        hosts.append("::1")
    for host in hosts:
        with pika.BlockingConnection(pika.ConnectionParameters(host, node.amqp_port)):
            wait_for(lambda host=host: host in [one["peer_host"] for one in node.api.get("connections")], host)
