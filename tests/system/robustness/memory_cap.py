"""A limit that the kernel enforces, as in a container."""

import secrets
from contextlib import contextmanager, suppress
from pathlib import Path


def _own_memory_group():
    """The folder of this process's control group, and the name of the limit's file there."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in groups:
        return Path("/sys/fs/cgroup/memory" + groups["memory"]), "memory.limit_in_bytes"
    return Path("/sys/fs/cgroup" + groups[""]), "memory.max"


@contextmanager
def memory_cap(limit_bytes):
    """Gives a wrapper that runs a command in a new control group below this one, or None where none can be made."""
    parent, limit_file = _own_memory_group()
    group = parent / f"warren-{secrets.token_hex(4)}"
    try:
        group.mkdir()
        (group / limit_file).write_text(str(limit_bytes))
        wrapper = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    except OSError:
        wrapper = None
    try:
        yield wrapper
    finally:
        with suppress(OSError):
            group.rmdir()
