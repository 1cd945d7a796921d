"""Checks that this tree can replace each release in a running cluster. scripts/upgrade-check runs it."""
