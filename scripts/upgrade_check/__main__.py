"""Runs the whole check for each release."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from support import Cluster, warren_binary

from . import interface, releases
from .scenario import Scenario


def given_binary(text: str) -> tuple[str, Path]:
    commit, _, file = text.partition("=")
    if commit not in releases.RELEASES or not Path(file).is_file():
        raise argparse.ArgumentTypeError(f"expected COMMIT=FILE with one of {releases.RELEASES} and an existing file")
    return commit, Path(file).resolve()


def check(old: Path, new: Path, folder: Path) -> None:
    interface.check(old, new, folder)
    with Cluster(folder / "upgrade", 3) as cluster:
        Scenario(cluster, old, new).run()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/upgrade-check")
    parser.add_argument(
        "--binary", type=given_binary, action="append", default=[], metavar="COMMIT=FILE", help="a release's program"
    )
    binaries = dict(parser.parse_args().binary)
    for commit in releases.RELEASES:
        old = binaries.get(commit) or releases.build(commit)
        folder = Path(tempfile.mkdtemp(prefix="warren-upgrade-"))
        print(f"From {commit}", flush=True)
        try:
            check(old, warren_binary(), folder)
        except Exception:
            print(f"The nodes' logs and data directories are kept in {folder}", file=sys.stderr)
            raise
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
