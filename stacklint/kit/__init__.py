"""What rules are written with, ours and the user's. `docs/kit.md` describes it.

Only what `__all__` lists is public, and none of it may be withdrawn. Each name is imported on first use, so that a
command which runs no rule pays for none.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stacklint.kit.code.authors import Author, prompt_authors
    from stacklint.kit.code.finding import call_of, code_of, occurrences
    from stacklint.kit.code.hook_names import Guess, guess_hook
    from stacklint.kit.code.hooks import HookSyntax, user_hooks
    from stacklint.kit.code.jumps import Jump
    from stacklint.kit.code.modes import Runs, runs_of
    from stacklint.kit.excuses.approvals import possible_approval
    from stacklint.kit.excuses.excuse import Excuse
    from stacklint.kit.excuses.resources import possible_supplier
    from stacklint.kit.excuses.tools import possible_tool
    from stacklint.kit.queries.evidence import first_call, route_note
    from stacklint.kit.queries.rehearsed import rehearsed_faults
    from stacklint.kit.queries.task_text import TaskOverride, task_override
    from stacklint.kit.queries.usage import missing_tool_advice
    from stacklint.kit.queries.vendors import Vendor, vendor_of
    from stacklint.syntax.mappings import Entry
    from stacklint.syntax.scopes import last_name
    from stacklint.syntax.values import Body, Value
    from stacklint.tokens.agent_cost import agent_cost
    from stacklint.tokens.budget import overruns
    from stacklint.tokens.cost import AgentCost, ToolCost
    from stacklint.wording import counted, listed, nearest, snake_case

_HOMES = {
    "kit.code.authors": ["Author", "prompt_authors"],
    "kit.code.finding": ["call_of", "code_of", "occurrences"],
    "kit.code.hook_names": ["Guess", "guess_hook"],
    "kit.code.hooks": ["HookSyntax", "user_hooks"],
    "kit.code.jumps": ["Jump"],
    "kit.code.modes": ["Runs", "runs_of"],
    "kit.excuses.approvals": ["possible_approval"],
    "kit.excuses.excuse": ["Excuse"],
    "kit.excuses.resources": ["possible_supplier"],
    "kit.excuses.tools": ["possible_tool"],
    "kit.queries.evidence": ["first_call", "route_note"],
    "kit.queries.rehearsed": ["rehearsed_faults"],
    "kit.queries.task_text": ["TaskOverride", "task_override"],
    "kit.queries.usage": ["missing_tool_advice"],
    "kit.queries.vendors": ["Vendor", "vendor_of"],
    "syntax.mappings": ["Entry"],
    "syntax.scopes": ["last_name"],
    "syntax.values": ["Body", "Value"],
    "tokens.agent_cost": ["agent_cost"],
    "tokens.budget": ["overruns"],
    "tokens.cost": ["AgentCost", "ToolCost"],
    "wording": ["counted", "listed", "nearest", "snake_case"],
}
__all__ = [
    "AgentCost",
    "Author",
    "Body",
    "Entry",
    "Excuse",
    "Guess",
    "HookSyntax",
    "Jump",
    "Runs",
    "TaskOverride",
    "ToolCost",
    "Value",
    "Vendor",
    "agent_cost",
    "call_of",
    "code_of",
    "counted",
    "first_call",
    "guess_hook",
    "last_name",
    "listed",
    "missing_tool_advice",
    "nearest",
    "occurrences",
    "overruns",
    "possible_approval",
    "possible_supplier",
    "possible_tool",
    "prompt_authors",
    "rehearsed_faults",
    "route_note",
    "runs_of",
    "snake_case",
    "task_override",
    "user_hooks",
    "vendor_of",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"stacklint.{home}"), name)
        raise AttributeError(f"module 'stacklint.kit' has no attribute {name!r}")
