"""The upgrade of a three-node cluster, with all that can go wrong on the way."""

import contextlib
import hashlib
import re
import sqlite3
import time
from pathlib import Path

from support import Cluster, Node, run_warren, wait_for

from .dataset import Dataset
from .traffic import BACKLOG, LIVE, Traffic

HOLD = {"WARREN_HOLD_LEVEL": "true"}
REFUSAL = r"error: (.*upgrade this node)"


class Scenario:
    def __init__(self, cluster: Cluster, old: Path, new: Path) -> None:
        self._cluster = cluster
        self._old = old
        self._new = new
        self._began = time.monotonic()
        self._datasets: dict[str, Dataset] = {}
        for node in cluster:
            node.binary = old
            node.flags += ["--password-iterations", "1000"]
        self._traffic = Traffic(cluster.start())
        level = cluster[0].api.request("GET", "feature-level")
        self._old_level: int = level.json()["level"] if level.ok else 1

    def run(self) -> None:
        n1, n2, _ = self._cluster
        for name in ("for-mixed", "for-new"):
            self._fill(n1, name)
        self._upgrade_while_held()
        self._go_back()
        self._upgrade_for_good()
        self._check_that_the_release_is_refused()
        self._crash_all()
        self._consume(n2, "for-new")
        self._traffic.finish()
        self._say(f"all {self._traffic.confirmed} confirmed messages arrived, in order")

    def _upgrade_while_held(self) -> None:
        n1, n2, n3 = self._cluster
        self._switch(n1, self._new, hold=True)
        self._catch_up_by_snapshot(n1)
        self._kill_each()
        self._fill(n1, "from-mixed")
        self._wipe(n1)
        self._switch(n2, self._new, hold=True)
        self._catch_up_by_snapshot(n3)
        self._kill_each()
        self._wipe(n3)
        self._consume(n1, "for-mixed")
        self._switch(n3, self._new, hold=True)
        self._fill(n3, "from-held")
        self._crash_all()
        self._check_level_waits()

    def _go_back(self) -> None:
        n1, n2, _ = self._cluster
        n1.kill()
        for node in self._cluster:
            self._switch(node, self._old)
        self._consume(n1, "from-mixed")
        self._consume(n2, "from-held")

    def _upgrade_for_good(self) -> None:
        n1, n2, n3 = self._cluster
        self._switch(n1, self._new)
        self._switch(n2, self._new)
        self._crash_all()
        self._fill(n3, "across-the-rise")
        assert n3.name in self._check_level_waits()
        self._switch(n3, self._new)
        highest = n3.api.get("feature-level")["highest"]
        wait_for(lambda: all(node.api.get("feature-level")["level"] == highest for node in self._cluster), "the rise")
        self._say(f"the feature level is {highest}")
        self._catch_up_by_snapshot(n3)
        self._kill_each()
        self._consume(n1, "across-the-rise")

    def _check_that_the_release_is_refused(self) -> None:
        n1, _, n3 = self._cluster
        for end in (n3.stop, n3.kill):
            end()
            before = digests_of_files(n3.data_dir)
            result = run_warren(*n3.arguments(), env=n3.env, binary=self._old)
            assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result
            assert digests_of_files(n3.data_dir) == before, "the release has changed a directory that it refused"
            self._say(f"the release refuses the directory: {result.stderr.strip()}")
            self._recover()

        with contextlib.closing(Node("n4", self._cluster.folder)) as joiner:
            joiner.binary, joiner.env = self._old, n1.env
            joiner.flags = ["--cluster", joiner.cluster_address, "--join", n1.cluster_address]
            joiner.start(wait=False)
            refusals = wait_for(lambda: re.findall(REFUSAL, joiner.log()), "a refusal")
            self._recover()
            assert joiner.running and not joiner.ready and re.findall(REFUSAL, joiner.log()) == refusals[:1], (
                joiner.log()
            )
            assert [member["name"] for member in n1.api.get("nodes")] == ["n1", "n2", "n3"]
            self._say(f"the release is refused by the cluster: {refusals[0]}")

    def _switch(self, node: Node, binary: Path, hold: bool = False) -> None:
        self._say(f"{node.name} changes to the {self._age_of(binary)} program{', holding the level' if hold else ''}")
        if node.running:
            node.stop()
        node.binary = binary
        node.env = {name: value for name, value in node.env.items() if name not in HOLD} | (HOLD if hold else {})
        self._recover()
        self._check_both_clients(node)

    def _kill_each(self) -> None:
        for node in self._cluster:
            self._say(f"{self._describe(node)} is killed as the master")
            for queue in (LIVE, BACKLOG):
                moved = node.cli("move-master", queue, node.name)
                assert moved.returncode == 0, moved.stderr
            node.kill()
            self._traffic.wait_for_flow()
            self._recover()

    def _wipe(self, node: Node) -> None:
        self._say(f"{self._describe(node)} loses its disk")
        node.wipe()
        self._recover()

    def _crash_all(self) -> None:
        self._say("all three are killed")
        self._cluster.kill()
        for dataset in self._datasets.values():
            dataset.keeps_transient = False
        self._recover()

    def _catch_up_by_snapshot(self, node: Node) -> None:
        """The other two run one program, so the snapshot comes from that one whichever leads."""
        others = self._cluster.others(node)
        self._say(f"{self._describe(node)} catches up by a snapshot of the {self._age_of(others[0].binary)} program")
        node.stop()
        _, last_held = raft_log_range(node)

        def write_until_compacted() -> bool:
            others[0].api.put("global-parameters/ballast", {"value": "x" * 1_000_000})
            return all(raft_log_range(other)[0] > last_held + 1 for other in others)

        wait_for(write_until_compacted, "the others to drop the entries that it lacks")
        others[0].api.delete("global-parameters/ballast")
        self._recover()

    def _fill(self, node: Node, name: str) -> None:
        self._say(f"{self._describe(node)} fills the vhost {name}")
        self._datasets[name] = Dataset(node, name)
        self._recover()

    def _consume(self, node: Node, name: str) -> None:
        self._say(f"{self._describe(node)} empties the vhost {name}")
        self._datasets.pop(name).consume(node)

    def _recover(self) -> None:
        """Starts the nodes that are down, and waits until the cluster is whole and working."""
        for node in self._cluster.start():
            for check in ("nodes", "queue-masters", "queue-copies"):
                wait_until_healthy(node, check)
            for dataset in self._datasets.values():
                dataset.check_definitions(node)
        self._traffic.wait_for_flow()

    def _check_level_waits(self) -> str:
        """Returns what it waits for."""
        answers = [node.api.get("feature-level") for node in self._cluster if node.binary == self._new]
        assert all(answer["level"] == self._old_level and answer["waiting_for"] for answer in answers), answers
        return str(answers[0]["waiting_for"])

    def _check_both_clients(self, node: Node) -> None:
        for binary in (self._old, self._new):
            for command in ("status", "list-queues", "list-connections", "events", "jobs"):
                result = run_warren(command, "--url", node.http_url, binary=binary)
                assert result.returncode == 0, f"the {self._age_of(binary)} warren {command}: {result.stderr}"

    def _age_of(self, binary: Path) -> str:
        return "old" if binary == self._old else "new"

    def _describe(self, node: Node) -> str:
        return f"{node.name} ({self._age_of(node.binary)})"

    def _say(self, step: str) -> None:
        print(f"{time.monotonic() - self._began:4.0f} s  {step}", flush=True)


def wait_until_healthy(node: Node, check: str) -> None:
    wait_for(lambda: node.api.get(f"health/checks/{check}"), f"{node.name} to pass the check {check}")


def raft_log_range(node: Node) -> tuple[int, int]:
    with contextlib.closing(sqlite3.connect(f"file:{node.data_dir}/cluster.db?mode=ro", uri=True)) as database:
        first, last = database.execute("SELECT min(position), max(position) FROM raft_log").fetchone()
    return first, last


def digests_of_files(directory: Path) -> dict[Path, str]:
    """All but SQLite's shared memory, which every reader makes anew."""
    files = [path for path in directory.rglob("*") if path.is_file() and path.name != "cluster.db-shm"]
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
