"""Each limit of docs/limits.md is refused at once and with its cause, while another client notices nothing."""

import re
import socket
import struct

import amqp_wire as wire
import pytest
from amqp_codec import BODY, PROTOCOL_HEADER, header_frame, method_frame
from stress import publish_all, take_all

from support import PATIENCE, path_of, wait_for

MIB = 1 << 20


@pytest.fixture(scope="module")
def broker(start_shared_cluster):
    return start_shared_cluster(1)[0]


@pytest.fixture(autouse=True)
def bystander(broker):
    with broker.connect() as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        queue = channel.queue_declare("", exclusive=True).method.queue
        channel.basic_publish("", queue, b"undisturbed")
        yield
        assert channel.basic_get(queue)[2] == b"undisturbed"


def connect(node):
    connection = wire.Connection("127.0.0.1", node.amqp_port)
    connection.greet()
    connection.send_login("guest", "guest")
    return connection.open("/")


def announce(channel, body_bytes):
    channel.connection.write(method_frame(channel.number, "basic.publish"), header_frame(channel.number, body_bytes))


def nested(depth):
    return {"in": nested(depth - 1)} if depth > 1 else {}


def http_answer(node, head):
    with socket.create_connection(("127.0.0.1", node.http_port), PATIENCE) as client:
        client.sendall(head)
        return client.makefile("rb").read().decode()


def test_the_largest_message_passes(broker):
    body = bytes(range(256)) * (128 * MIB // 256)
    channel = connect(broker).channel()
    channel.queue("largest", durable=True)
    channel.call("confirm.select")
    channel.publish("", "largest", body, delivery_mode=2)
    channel.expect("basic.ack")
    intact = channel.take("largest").body == body
    assert intact


def test_a_larger_message_is_refused_before_its_body(broker):
    channel = connect(broker).channel()
    announce(channel, 128 * MIB + 1)
    with pytest.raises(wire.ChannelClosed, match=f"406 .* larger than configured max size {128 * MIB}"):
        channel.next()


def test_a_connection_may_begin_only_four_of_the_largest_messages(broker):
    connection = connect(broker)
    channels = [connection.channel() for _ in range(5)]
    for channel in channels:
        announce(channel, 128 * MIB)
    with pytest.raises(wire.ChannelClosed, match="406 .* too many large messages"):
        channels[-1].next()
    connection.drop()


def test_a_large_frame_is_refused_before_its_payload(broker):
    channel = connect(broker).channel()
    channel.connection.write(struct.pack(">BHI", BODY, 1, 1024 * MIB))
    with pytest.raises(wire.ConnectionClosed, match="501 .*frame_too_large"):
        channel.next()


def test_tables_nest_64_deep(broker):
    channel = connect(broker).channel()
    assert channel.queue("deep", nested(64)) == "deep"
    with pytest.raises(wire.ConnectionClosed, match="nested more than 64 deep"):
        channel.queue("deeper", nested(65))


@pytest.mark.parametrize(("method", "path"), [("PUT", "global-parameters/deep"), ("POST", "definitions")])
def test_deep_json_is_refused(broker, method, path):
    response = broker.api.request(method, path, data='{"value":' + "[" * 100_000 + "]" * 100_000 + "}")
    assert (response.status_code, "more than 64 levels deep" in response.text) == (400, True)


@pytest.mark.parametrize("kind", ["queues/%2F", "exchanges/%2F", "vhosts", "users", "policies/%2F"])
def test_names_take_255_bytes(broker, kind):
    body = {"type": "direct", "password": "secret", "tags": "", "pattern": "^none$", "definition": {"max-length": 1}}
    if kind.startswith("queues"):
        body = {}
    broker.api.put(f"{kind}/{'n' * 255}", body)
    response = broker.api.request("PUT", f"{kind}/{'n' * 256}", body)
    assert (response.status_code, "255" in response.text) == (400, True)


def test_long_http_headers_are_refused(broker):
    answer = http_answer(broker, b"GET /api/overview HTTP/1.1\r\nCookie: " + b"c" * 33_000)
    assert answer.startswith("HTTP/1.1 431")
    assert "32768 bytes" in answer


@pytest.mark.parametrize(("size", "status"), [(64 * MIB + 1, 413), (MIB, 401)], ids=["too long", "no login"])
def test_a_long_http_body_is_refused_before_it_is_sent(broker, size, status):
    answer = http_answer(broker, b"POST /api/definitions HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % size)
    assert answer.startswith(f"HTTP/1.1 {status}")


def test_a_pattern_that_would_take_for_ever_matches_nothing(broker):
    broker.api.set_policy("endless", "^(a+)+$", {"max-length": 1})
    for queue in ("a" * 200, "a" * 200 + "b"):
        broker.api.put(f"queues/%2F/{queue}", {})
    assert broker.api.queue("a" * 200)["policy"] == "endless"
    assert not broker.api.queue("a" * 200 + "b").get("policy")


def test_configured_limits_are_kept(start_cluster):
    node = start_cluster(1, "--max-connections", 1, "--max-channels", 2, "--max-message-size", "1KiB")[0]
    connection = connect(node)
    with pytest.raises(wire.ConnectionClosed, match="530 .*limit"):
        connect(node)

    channel = connection.channel()
    announce(channel, 1025)
    with pytest.raises(wire.ChannelClosed, match="max size 1024"):
        channel.next()

    connection.channel(1)
    connection.channel(2)
    with pytest.raises(wire.ConnectionClosed, match="530 .*channel_max"):
        connection.channel(3)


def test_configured_http_limits_are_kept(start_cluster):
    node = start_cluster(1, "--max-http-header-size", "1KiB", "--max-http-body-size", "2KiB", "--http-timeout", "2s")[0]
    head = b"POST /api/definitions HTTP/1.1\r\nContent-Length: %d\r\n\r\n"

    assert "longer than 1024 bytes" in http_answer(node, b"GET / HTTP/1.1\r\nCookie: " + b"c" * 1024)
    assert "longer than 2048 bytes" in http_answer(node, head % 2049)
    assert http_answer(node, head % 2048).startswith("HTTP/1.1 408")


def test_a_very_large_import_is_checked_as_a_whole_and_then_made_in_parts(node):
    queues = [{"vhost": "/", "name": f"q{number}", "durable": True} for number in range(12_000)]
    astray = {"vhost": "/", "source": "missing", "destination": "q0", "destination_type": "queue"}

    def count():
        return node.api.get("queues", page=1, page_size=1)["total_count"]

    assert node.api.request("POST", "definitions", {"queues": queues, "bindings": [astray]}).status_code == 400
    assert count() == 0
    node.api.post("definitions", {"queues": queues})
    assert count() == len(queues)


def test_a_handshake_that_stalls_is_dropped(start_cluster):
    node = start_cluster(1, "--handshake-timeout", "100ms")[0]
    for sent in (b"", PROTOCOL_HEADER[:4]):
        connection = wire.Connection("127.0.0.1", node.amqp_port)
        connection.write(sent)
        assert connection.read_to_end() == b""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_name_stays_text_in_logs_metrics_the_catalog_and_the_data_directory(start_cluster, log_format):
    node = start_cluster(1, "--log-format", log_format, "--log-level", "debug")[0]
    name = "../x'); DROP TABLE queues; --\"\\\r\nforged line"
    queue = name.replace("\r\n", "")  # As AMQP would.
    publish_all(node, queue, [b"kept"])
    node.api.set_policy(name, "forged", {"max-length": 5})
    node.api.put(path_of("vhosts", name))
    node.restart()

    def metrics():
        return node.api.request("GET", "../metrics").text

    wait_for(lambda: '--\\"\\\\' in metrics(), "the queue's label")
    bound = node.api.request("POST", path_of("bindings", "/", "e", "amq.direct", "q", queue), {"routing_key": name})
    assert bound.status_code == 201
    assert "forged" in bound.headers["Location"]
    assert not any(header.startswith("forged") for header in bound.headers)
    assert "forged" in node.log()
    assert not any(line.startswith("forged") for line in (node.log() + metrics()).splitlines())
    assert sorted(path.name for path in node.data_dir.parent.iterdir()) == ["n1", "n1.log"]
    assert all(re.fullmatch(r"cluster\.db.*|messages|[a-z]+-\d+", path.name) for path in node.data_dir.rglob("*"))
    assert take_all(node, queue) == [b"kept"]
