"""Real Warren processes on loopback, and the means to drive them."""

from .api import Api, path_of
from .cluster import Cluster
from .node import Node, run_warren, warren_binary
from .waiting import PATIENCE, wait_for

__all__ = ["PATIENCE", "Api", "Cluster", "Node", "path_of", "run_warren", "wait_for", "warren_binary"]
