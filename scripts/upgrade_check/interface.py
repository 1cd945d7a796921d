"""Checks that every released command, flag, route and field still answers.

Nothing is listed here: the commands and flags come from the release's help, the routes from its OpenAPI document, and
the fields from its answers. The same requests are then made of the new program, in a cluster that is set up alike.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from support import Cluster, Node, run_warren, wait_for

from .dataset import Client, Dataset

VHOST = "tour"

PATH_VALUES = {
    "vhost": VHOST,
    "user": VHOST,
    "queue": "routed",
    "exchange": "topic",
    "source": "fanout",
    "properties_key": "~",
    "component": "vhost-limits",
    "protocol": "amqp",
    "id": "1",
}

NAME_BY_COLLECTION = {
    "nodes": "n3",
    "healthchecks": "n3",
    "vhosts": VHOST,
    "policies": "two",
    "operator-policies": "cap",
    "parameters": "limits",
    "global-parameters": VHOST,
    "vhost-limits": "max-queues",
    "user-limits": "max-channels",
}
"""What {name} stands for."""


@dataclass(frozen=True)
class Request:
    method: str
    route: str
    body: Any


@dataclass(frozen=True)
class Answer:
    status: int
    fields: set[str]


def check(old: Path, new: Path, folder: Path) -> None:
    flags = check_flags(old, new)
    with toured_node(old, folder / "old-interface") as node:
        document = node.api.get("openapi.json")
        requests = requests_in(document)
        answers = [ask(node, request) for request in requests]
    with toured_node(new, folder / "new-interface") as node:
        check_document(document, node.api.get("openapi.json"))
        for request, answer in zip(requests, answers, strict=True):
            check_answer(node, request, answer)
    fields = sum(len(answer.fields) for answer in answers)
    print(f"{flags} flags, {len(requests)} routes and {fields} fields still answer", flush=True)


def check_flags(old: Path, new: Path) -> int:
    def flags_of(binary: Path, *command: str) -> set[str]:
        result = run_warren(*command, "--help", binary=binary)
        assert result.returncode == 0, result.stderr
        return set(re.findall(r"--[a-z][a-z-]*|WARREN_[A-Z_]+", result.stdout))

    commands = re.findall(r"^  ([a-z][a-z-]*) ", run_warren("--help", binary=old).stdout, re.MULTILINE)
    assert "serve" in commands, commands
    count = 0
    for command in commands:
        released = flags_of(old, command)
        assert not (gone := released - flags_of(new, command)), f"warren {command} has lost {gone}"
        count += len(released)
    return count


def check_document(released: Any, current: Any) -> None:
    for route, operations in released["paths"].items():
        for method, operation in operations.items():
            now = current["paths"].get(route, {}).get(method)
            assert now, f"{method} {route} is gone"
            assert now["x-access"] == operation["x-access"], f"{method} {route} needs other rights"
            gone = [each["name"] for each in operation["parameters"] if each not in now["parameters"]]
            assert not gone, f"{method} {route} has lost {gone}"


@contextlib.contextmanager
def toured_node(binary: Path, folder: Path) -> Iterator[Node]:
    """A member of a cluster that has something of every kind to show."""
    with Cluster(folder, 3, "--password-iterations", "1000") as cluster:
        for node in cluster:
            node.binary = binary
        node = cluster.start()[0]
        Dataset(node, VHOST)
        node.api.post(f"bindings/{VHOST}/e/fanout/q/routed", {})
        client = Client(node, VHOST)
        client.channel.basic_consume("routed", lambda *_: None)
        client.publish("eu.lamps", b"held by the consumer", "topic")
        yield node


def requests_in(document: Any) -> list[Request]:
    """Each route with its own example. Reading comes first and deleting last, so that there is something to act on."""
    requests = [
        Request(method.upper(), route, example_in(operation))
        for route, operations in document["paths"].items()
        for method, operation in operations.items()
    ]
    methods = ["GET", "POST", "PUT", "DELETE"]
    owners = ["/api/connections/username/{user}", "/api/users/{user}", "/api/vhosts/{name}", "/api/nodes/{name}"]

    def rank(request: Request) -> tuple[int, int, int]:
        owner = owners.index(request.route) if request.route in owners else -1
        return methods.index(request.method), owner, -request.route.count("/")

    return sorted(requests, key=rank)


def example_in(operation: Any) -> Any:
    return operation["requestBody"]["content"]["application/json"]["example"] if "requestBody" in operation else None


def path_for(node: Node, route: str) -> str:
    def value_of(parameter: re.Match[str]) -> str:
        match parameter[1]:
            case "name":
                return NAME_BY_COLLECTION[route.split("/")[2]]
            case "port":
                return str(node.amqp_port)
            case "connection" | "channel":
                return quote(node.api.get(f"{parameter[1]}s")[0]["name"], safe="")
        return PATH_VALUES[parameter[1]]

    return re.sub(r"\{(\w+)\}", value_of, route)


def ask(node: Node, request: Request) -> Answer:
    response = node.api.request(request.method, ".." + path_for(node, request.route), request.body)
    if request.route == "/api/openapi.json" or not response.content:
        return Answer(response.status_code, set())
    if request.route == "/metrics":
        return Answer(response.status_code, set(re.findall(r"^# TYPE (.*)", response.text, re.MULTILINE)))
    return Answer(response.status_code, set(fields_in(response.json())))


def fields_in(value: Any, path: str = "") -> Iterator[str]:
    """Such as ".replicas[].node" and, unless it is null, ".replicas[].node: str"."""
    yield path
    if isinstance(value, dict):
        for name, member in value.items():
            yield from fields_in(member, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from fields_in(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {type(value).__name__.replace('float', 'int')}"


def check_answer(node: Node, request: Request, released: Answer) -> None:
    def answers_alike() -> bool:
        answer = ask(node, request)
        what = f"{request.method} {request.route}"
        assert answer.status == released.status, f"{what} gives {answer.status}, and gave {released.status}"
        assert released.fields <= answer.fields, f"{what} has lost {sorted(released.fields - answer.fields)}"
        return True

    if request.method == "GET":
        wait_for(answers_alike, "the released answer", timeout=15)  # Some figures appear only with the next sample.
    else:
        answers_alike()
