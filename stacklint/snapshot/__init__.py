"""What the worker saw, as frozen plain data. Standard library only. What `__all__` lists is public."""

from stacklint.snapshot.agent import Agent, Declared
from stacklint.snapshot.assumption import Assumption
from stacklint.snapshot.backend import Backend, NamespaceFault, plain_prefix
from stacklint.snapshot.checkpointer import Checkpointer
from stacklint.snapshot.context import Clause, MemoryFile, SkillSource, Summarizer
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.hooks import HOOKS, JUMP_TARGETS, Function, Hook
from stacklint.snapshot.middleware import Middleware, Replaced
from stacklint.snapshot.model import Model
from stacklint.snapshot.options import ANY_ERROR, ErrorKind, Options, Referent, Retry
from stacklint.snapshot.place import Place, Site
from stacklint.snapshot.policy import ANY_NAME, Demand, Policy, Trial
from stacklint.snapshot.problem import Crash, Problem
from stacklint.snapshot.profile import Exclusions, Lookup, Profile, Profiles, Registration, Resolution
from stacklint.snapshot.request import (
    RESPONSE_FORMAT,
    Layer,
    Obstacle,
    Probe,
    PromptPart,
    RefusedTool,
    Request,
    ResponseFormat,
    SentTool,
)
from stacklint.snapshot.safety import (
    FILE_TOOLS,
    WRITE_TOOLS,
    Dotfiles,
    Escape,
    Gate,
    Guard,
    HostShell,
    Permission,
    Safety,
)
from stacklint.snapshot.snapshot import Budget, Snapshot
from stacklint.snapshot.source import Cell, Source
from stacklint.snapshot.subagent import Delegation
from stacklint.snapshot.tool import USER, Field, Parameter, Tool
from stacklint.snapshot.wire import CacheMark, ModelCall, Wire

__all__ = [
    "ANY_ERROR",
    "ANY_NAME",
    "FILE_TOOLS",
    "HOOKS",
    "JUMP_TARGETS",
    "RESPONSE_FORMAT",
    "USER",
    "WRITE_TOOLS",
    "Agent",
    "Assumption",
    "Backend",
    "Budget",
    "CacheMark",
    "Cell",
    "Checkpointer",
    "Clause",
    "Crash",
    "Declared",
    "Delegation",
    "Demand",
    "Dotfiles",
    "ErrorKind",
    "Escape",
    "Exclusions",
    "Fact",
    "Field",
    "Function",
    "Gate",
    "Guard",
    "Hook",
    "HostShell",
    "Layer",
    "Lookup",
    "MemoryFile",
    "Middleware",
    "Model",
    "ModelCall",
    "NamespaceFault",
    "Obstacle",
    "Options",
    "Parameter",
    "Permission",
    "Place",
    "Policy",
    "Probe",
    "Problem",
    "Profile",
    "Profiles",
    "PromptPart",
    "Referent",
    "RefusedTool",
    "Registration",
    "Replaced",
    "Request",
    "Resolution",
    "ResponseFormat",
    "Retry",
    "Safety",
    "SentTool",
    "Site",
    "SkillSource",
    "Snapshot",
    "Source",
    "Summarizer",
    "Tool",
    "Trial",
    "Wire",
    "plain_prefix",
]
