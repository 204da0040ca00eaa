"""What the worker saw, as frozen plain data. Standard library only."""

from stacklint.snapshot.agent import Agent, Declared
from stacklint.snapshot.backend import Backend
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.hooks import HOOKS, Function, Hook
from stacklint.snapshot.middleware import Middleware, Replaced
from stacklint.snapshot.model import Model
from stacklint.snapshot.place import Place, Site
from stacklint.snapshot.problem import Crash, Problem
from stacklint.snapshot.profile import Exclusions, Lookup, Profile, Profiles, Registration, Resolution
from stacklint.snapshot.request import RESPONSE_FORMAT, Layer, Obstacle, Probe, PromptPart, Request, SentTool
from stacklint.snapshot.safety import Gate, Permission, Safety
from stacklint.snapshot.snapshot import Budget, Snapshot
from stacklint.snapshot.source import Cell, Source
from stacklint.snapshot.subagent import Delegation
from stacklint.snapshot.tool import USER, Tool

__all__ = [
    "HOOKS",
    "RESPONSE_FORMAT",
    "USER",
    "Agent",
    "Backend",
    "Budget",
    "Cell",
    "Crash",
    "Declared",
    "Delegation",
    "Exclusions",
    "Fact",
    "Function",
    "Gate",
    "Hook",
    "Layer",
    "Lookup",
    "Middleware",
    "Model",
    "Obstacle",
    "Permission",
    "Place",
    "Probe",
    "Problem",
    "Profile",
    "Profiles",
    "PromptPart",
    "Registration",
    "Replaced",
    "Request",
    "Resolution",
    "Safety",
    "SentTool",
    "Site",
    "Snapshot",
    "Source",
    "Tool",
]
