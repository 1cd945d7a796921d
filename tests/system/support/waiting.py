"""Tests wait for conditions, never for a fixed time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 60.0
"""Seconds. Only a failing test waits this long, so it can afford to suit a busy machine."""


def wait_for(probe: Callable[[], T | None], what: str = "the condition", timeout: float = PATIENCE) -> T:
    """Returns the first true value of `probe`. A failed connection or assertion in it means "not yet"."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        outcome: object
        try:
            if value := probe():
                return value
            outcome = value
        except (OSError, AssertionError) as failure:
            outcome = failure
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw {outcome!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
