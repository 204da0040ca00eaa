"""The linter and X-ray for agents built with deepagents and LangChain's `create_agent`.

Only what `__all__` lists is public. Every name is imported on first use, because the worker mounts this package
in interpreters that lack its dependencies.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stacklint.api import capture, check
    from stacklint.errors import StacklintError
    from stacklint.kit.declaring import Finding, Severity, Unsure, View, rule
    from stacklint.kit.fix import Fix
    from stacklint.lint.results.report import Report
    from stacklint.snapshot import Agent, Fact, Graph, Middleware, Place, Request, SentTool, Snapshot, Tool
    from stacklint.snapshot.script import Call, Reply
    from stacklint.tokens.counting import count_tokens

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "Call",
    "Fact",
    "Finding",
    "Fix",
    "Graph",
    "Middleware",
    "Place",
    "Reply",
    "Report",
    "Request",
    "SentTool",
    "Severity",
    "Snapshot",
    "StacklintError",
    "Tool",
    "Unsure",
    "View",
    "capture",
    "check",
    "count_tokens",
    "rule",
]

_HOMES = {
    "capture": "api",
    "check": "api",
    "count_tokens": "tokens.counting",
    "StacklintError": "errors",
    "Call": "snapshot.script",
    "Reply": "snapshot.script",
    "Fix": "kit.fix",
    "Report": "lint.results.report",
    "Finding": "kit.declaring",
    "Severity": "kit.declaring",
    "Unsure": "kit.declaring",
    "View": "kit.declaring",
    "rule": "kit.declaring",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'stacklint' has no attribute {name!r}")
        return getattr(importlib.import_module(f"stacklint.{_HOMES.get(name, 'snapshot')}"), name)
