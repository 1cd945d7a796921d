"""What a running node uses of its machine."""

import re
from pathlib import Path

from .node import Node

MIB = 1 << 20


def _status_mib(node: Node, field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{node.pid}/status").read_text())[0]) / 1024


def heap_mib(node: Node) -> float:
    return _status_mib(node, "RssAnon")


def peak_memory_mib(node: Node) -> float:
    return _status_mib(node, "VmHWM")


def descriptors(node: Node) -> int:
    return len(list(Path(f"/proc/{node.pid}/fd").iterdir()))


def disk_mib(node: Node) -> float:
    return sum(path.stat().st_blocks for path in node.data_dir.rglob("*")) * 512 / MIB
