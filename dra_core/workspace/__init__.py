"""Stored data sets and runs, and the jobs and queries that work on them."""

from dra_core.workspace.dataset import Dataset
from dra_core.workspace.run import Run
from dra_core.workspace.store import Workspace

__all__ = ["Dataset", "Run", "Workspace"]
