"""What rules are written with, ours and the user's. `docs/kit.md` describes it.

Only what `__all__` lists is public, and none of it may be withdrawn. Each name is imported on first use, so that a
command which runs no rule pays for none.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stacklint.kit.code.approvals import asks_by_itself
    from stacklint.kit.code.authors import Author, prompt_authors
    from stacklint.kit.code.finding import code_of, occurrences
    from stacklint.kit.code.hook_names import Guess, guess_hook
    from stacklint.kit.code.hooks import HookSyntax, user_hooks
    from stacklint.kit.code.jumps import Jump
    from stacklint.kit.code.modes import Runs, runs_of
    from stacklint.kit.queries.entries import seeds_state
    from stacklint.kit.queries.evidence import first_call, route_note
    from stacklint.kit.queries.supplied import factory_parameters, may_be_supplied
    from stacklint.kit.queries.task_text import TaskOverride, task_override
    from stacklint.kit.queries.usage import known_tools, tool_advice
    from stacklint.kit.queries.vendors import Vendor, vendor_of
    from stacklint.syntax.mappings import Entry
    from stacklint.syntax.scopes import last_name
    from stacklint.syntax.values import Body, Value
    from stacklint.tokens.agent_cost import agent_cost
    from stacklint.tokens.budget import overruns
    from stacklint.tokens.cost import AgentCost, ToolCost
    from stacklint.wording import counted, listed, nearest, snake_case

_HOMES = {
    "kit.code.approvals": ["asks_by_itself"],
    "kit.code.authors": ["Author", "prompt_authors"],
    "kit.code.finding": ["code_of", "occurrences"],
    "kit.code.hook_names": ["Guess", "guess_hook"],
    "kit.code.hooks": ["HookSyntax", "user_hooks"],
    "kit.code.jumps": ["Jump"],
    "kit.code.modes": ["Runs", "runs_of"],
    "kit.queries.entries": ["seeds_state"],
    "kit.queries.evidence": ["first_call", "route_note"],
    "kit.queries.supplied": ["factory_parameters", "may_be_supplied"],
    "kit.queries.task_text": ["TaskOverride", "task_override"],
    "kit.queries.usage": ["known_tools", "tool_advice"],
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
    "Guess",
    "HookSyntax",
    "Jump",
    "Runs",
    "TaskOverride",
    "ToolCost",
    "Value",
    "Vendor",
    "agent_cost",
    "asks_by_itself",
    "code_of",
    "counted",
    "factory_parameters",
    "first_call",
    "guess_hook",
    "known_tools",
    "last_name",
    "listed",
    "may_be_supplied",
    "nearest",
    "occurrences",
    "overruns",
    "prompt_authors",
    "route_note",
    "runs_of",
    "seeds_state",
    "snake_case",
    "task_override",
    "tool_advice",
    "user_hooks",
    "vendor_of",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"stacklint.{home}"), name)
        raise AttributeError(f"module 'stacklint.kit' has no attribute {name!r}")
