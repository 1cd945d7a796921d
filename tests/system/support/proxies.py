"""Real HAProxy and nginx in front of a cluster, with the settings that the manual gives."""

import re
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .cluster import Cluster
from .node import reserve_port
from .waiting import PATIENCE, wait_for

MANUAL = Path(__file__).parents[3] / "docs" / "proxies.md"


def _example(language: str, cluster: Cluster) -> str:
    (text,) = re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    for node in cluster:
        text = text.replace(f"{node.name}:5672 port 15672", f"127.0.0.1:{node.amqp_port} port {node.http_port}")
        text = text.replace(f"{node.name}:15672", f"127.0.0.1:{node.http_port}")
    return re.sub(r".* n\d:1?5672.*\n", "", str(text))


@contextmanager
def _serving(command: Sequence[str | Path], port: int) -> Iterator[int]:
    def listens() -> bool:
        assert process.poll() is None, f"{command[0]} has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen(command)
    try:
        wait_for(listens, f"{command[0]} to listen")
        yield port
    finally:
        process.terminate()
        process.wait(PATIENCE)


def _free_port() -> int:
    with reserve_port() as reservation:
        return int(reservation.getsockname()[1])


@contextmanager
def haproxy(cluster: Cluster, folder: Path, send_proxy: str = "send-proxy-v2") -> Iterator[int]:
    """Gives the port at which it takes AMQP clients."""
    port, file = _free_port(), folder / "haproxy.cfg"
    settings = _example("haproxy", cluster).replace("bind :5672", f"bind 127.0.0.1:{port}")
    file.write_text("global\n    maxconn 100\n" + settings.replace("send-proxy-v2", send_proxy))
    with _serving(["haproxy", "-f", file], port):
        yield port


@contextmanager
def nginx(cluster: Cluster, folder: Path, location: str = "/warren") -> Iterator[int]:
    """Gives the port at which it takes HTTP clients."""
    port, file = _free_port(), folder / "nginx.conf"
    site = _example("nginx", cluster).replace("listen 80", f"listen 127.0.0.1:{port}")
    site = site.replace("location /warren", f"location {location}")
    spaces = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    file.write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {spaces} {site} }}"
    )
    with _serving(["nginx", "-e", "stderr", "-p", folder, "-c", file], port):
        yield port
