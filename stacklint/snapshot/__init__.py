"""What the worker saw, as frozen plain data. Standard library only.

What `__all__` lists is public. The other names are here for stacklint's own modules.
"""
# ruff: noqa: F401
# mypy: implicit-reexport

from stacklint.snapshot.agent import Agent, Declared
from stacklint.snapshot.assumption import Assumption
from stacklint.snapshot.backend import Backend
from stacklint.snapshot.budget import Budget
from stacklint.snapshot.catalogue import FILE_TOOLS
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.graph import Graph, Node
from stacklint.snapshot.hooks import HOOKS, Function, Hook
from stacklint.snapshot.middleware import Middleware, Replaced
from stacklint.snapshot.model import Model
from stacklint.snapshot.options import ANY_ERROR, ErrorKind, Options, Referent
from stacklint.snapshot.place import Place, Site
from stacklint.snapshot.policy import Demand, Trial
from stacklint.snapshot.problem import Crash, Problem
from stacklint.snapshot.profile import Exclusions, Lookup, Profile, Profiles, Registration, Resolution
from stacklint.snapshot.request import RESPONSE_FORMAT, Layer, Obstacle, Probe, PromptPart, Request, SentTool
from stacklint.snapshot.safety import Gate, Permission
from stacklint.snapshot.snapshot import Snapshot
from stacklint.snapshot.source import Cell, Source
from stacklint.snapshot.subagent import Delegation
from stacklint.snapshot.tool import USER, Tool
from stacklint.snapshot.wire import Wire

__all__ = [
    "ANY_ERROR",
    "Agent",
    "Backend",
    "Crash",
    "ErrorKind",
    "Fact",
    "Gate",
    "Graph",
    "Hook",
    "Middleware",
    "Model",
    "Permission",
    "Place",
    "Profile",
    "Referent",
    "Registration",
    "Request",
    "SentTool",
    "Snapshot",
    "Source",
    "Tool",
]
