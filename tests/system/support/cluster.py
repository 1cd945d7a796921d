"""Nodes n1, n2... that form one cluster."""

import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from .node import Node
from .waiting import wait_for


class Cluster:
    """cluster[0] and cluster["n1"] are the same Node."""

    open: ClassVar[list["Cluster"]] = []
    """Those whose logs a failing test shows."""

    def __init__(self, folder: Path, size: int, *flags: str, env: dict[str, str] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.nodes: list[Node] = []
        self._flags = list(flags)
        self._env = {"WARREN_CLUSTER_SECRET": secrets.token_hex(16)} | (env or {})
        founders = [self._add_node() for _ in range(size)]
        if size > 1:
            peers = ",".join(f"{node.name}={node.cluster_address}" for node in founders)
            for node in founders:
                node.flags += ["--cluster", node.cluster_address, "--peers", peers]
        Cluster.open.append(self)

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        crashes = self.close()
        assert not crashes, "\n".join(crashes)

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, key: int | str) -> Node:
        return self.nodes[key] if isinstance(key, int) else {node.name: node for node in self}[key]

    def start(self) -> "Cluster":
        """Starts the nodes that are not running, and waits until all are ready."""
        for node in self:
            if not node.running:
                node.start(wait=False)
        wait_for(lambda: all(node.ready for node in self) or not all(node.running for node in self), "all to be ready")
        for node in sorted(self, key=lambda node: node.running):
            node.wait_until_ready()
        return self

    def join(self, wait: bool = True) -> Node:
        """Starts one more node, which joins the others."""
        contacts = ",".join(node.cluster_address for node in self)
        node = self._add_node()
        node.flags += ["--cluster", node.cluster_address, "--join", contacts]
        return node.start(wait)

    def kill(self) -> None:
        for node in self:
            node.kill()

    def others(self, *excluded: Node) -> list[Node]:
        return [node for node in self if node not in excluded]

    def any_running(self) -> Node:
        return next(node for node in self if node.running)

    def master_of(self, queue: str, vhost: str = "/") -> Node:
        return self[self.any_running().api.queue(queue, vhost)["node"]]

    def wait_for_mirrors(self, queue: str, count: int, vhost: str = "/") -> Any:
        """Waits until the queue has `count` mirrors in sync, and returns it as the API shows it."""

        def probe() -> Any:
            shown = self.any_running().api.queue(queue, vhost)
            assert len(shown.get("synchronised_slave_nodes", [])) == count, shown
            return shown

        return wait_for(probe, f"{queue} to have {count} mirrors in sync")

    def environment(self) -> dict[str, str]:
        """For a program that finds its broker through variables."""
        amqp, http = [node.amqp_url for node in self], [node.http_url for node in self]
        return {"AMQP_URL": amqp[0], "HTTP_URL": http[0], "AMQP_URLS": ",".join(amqp), "HTTP_URLS": ",".join(http)}

    def close(self) -> list[str]:
        """Ends every node, and describes those that had crashed unnoticed."""
        crashed = [node for node in self if node.process and node.process.poll()]
        for node in self:
            node.close()
        Cluster.open.remove(self)
        return [f"{node.name} had crashed:\n{node.log_tail()}" for node in crashed]

    def _add_node(self) -> Node:
        node = Node(f"n{len(self.nodes) + 1}", self.folder)
        node.flags, node.env = list(self._flags), dict(self._env)
        self.nodes.append(node)
        return node
