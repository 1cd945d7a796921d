"""Carries the words of `warren recover` from one stopped node to the next, as an operator does."""

import re
from subprocess import CompletedProcess

from .node import Node, run_warren


def recover(node: Node, *options: str) -> CompletedProcess[str]:
    return run_warren("recover", "--data-dir", node.data_dir, *options)


def word_after(option: str, output: str) -> str:
    found = re.search(rf"{option} ([\w@.]+)", output)
    assert found, output
    return found[1]


def label_of(node: Node) -> str:
    return word_after("give it --survivor", recover(node).stdout)


def recover_with_survivor(node: Node, survivor: Node) -> str:
    """Returns the code with which the survivor rejoins."""
    result = recover(node, "--survivor", label_of(survivor), "--yes")
    assert result.returncode == 0, result.stderr
    return word_after("--rejoin", result.stdout)
