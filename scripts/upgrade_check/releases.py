"""The released commits, and their programs."""

import subprocess
from pathlib import Path

RELEASES = ["91ebc97"]
"""Oldest first. Add each commit that is released."""

REPOSITORY = Path(__file__).parents[2]


def build(commit: str) -> Path:
    """Builds the release with its own scripts, unless an earlier run has."""
    tree = REPOSITORY / "build-releases" / commit
    binary = tree / "build" / "warren"
    if not binary.is_file():
        print(f"Building {commit} in {tree}", flush=True)
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tree, check=True)
        subprocess.run([tree / "scripts" / "build"], check=True)
    return binary
