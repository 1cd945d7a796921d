"""SIGKILL keeps the page cache, so only the system calls can show that a confirm waits for the disk."""

import re
from dataclasses import dataclass

from traffic import EVERYWHERE, declare, publish

CALL = re.compile(r"(?P<start>[\d.]+) (?P<name>\w+)\((?P<file>\d+)(?P<rest>.*) = \d+.* <(?P<seconds>[\d.]+)>$")


@dataclass
class Call:
    name: str
    file: str
    data: str
    start: float
    end: float


def escaped(data):
    return "".join(f"\\x{byte:02x}" for byte in data)


def trace(node):
    # Each sync is slowed, so that a confirm which did not wait for it could not come later by luck.
    node.wrapper = [
        *("strace", "--seccomp-bpf", "-ff", "-ttt", "-T", "-xx", "-s", "1024", "-o", f"{node.data_dir}.trace"),
        *("-e", "trace=pwrite64,fdatasync,sendto,sendmsg", "-e", "inject=fdatasync:delay_enter=20000"),
    ]


def calls_of(node):
    """The calls that succeeded, in the order in which they began."""
    files = node.data_dir.parent.glob(f"{node.name}.trace.*")
    matches = filter(None, (CALL.match(line) for file in files for line in file.read_text().splitlines()))
    calls = [
        Call(
            each["name"],
            each["file"],
            each["rest"],
            float(each["start"]),
            float(each["start"]) + float(each["seconds"]),
        )
        for each in matches
    ]
    return sorted(calls, key=lambda call: call.start)


def synced_at(calls, body):
    write = next(call for call in calls if call.name == "pwrite64" and escaped(body.encode()) in call.data)
    return next(
        call.end for call in calls if call.name == "fdatasync" and call.file == write.file and call.start >= write.end
    )


def confirmed_at(calls, tag):
    basic_ack = escaped(bytes([1, 0, 1, 0, 0, 0, 13, 0, 60, 0, 80]) + tag.to_bytes(8, "big"))
    return next(call.start for call in calls if call.name.startswith("send") and basic_ack in call.data)


def test_a_confirm_leaves_only_after_fdatasync_has_returned_on_every_replica(start_cluster):
    cluster = start_cluster(3, start=False)
    for node in cluster:
        trace(node)
    cluster.start()
    declare(cluster["n1"], "orders", EVERYWHERE | {"ha-min-in-sync": 3})
    bodies = [f"order number {number:03}" for number in range(1, 21)]
    publish(cluster["n1"], "orders", bodies)
    for node in cluster:
        node.stop()

    calls = {node.name: calls_of(node) for node in cluster}
    for tag, body in enumerate(bodies, start=1):
        for name, own in calls.items():
            assert synced_at(own, body) <= confirmed_at(calls["n1"], tag), f"{body} was confirmed before {name} synced"
