"""What rules are written with, ours and the user's. `docs/custom-rules.md` describes it.

Only what `__all__` lists is public. Each name is imported on first use, so that a command which runs no rule pays for
none.
"""
# Neither tool can read the computed `__all__`.
# ruff: noqa: F401
# mypy: implicit-reexport

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stacklint.kit.code.handling import handling
    from stacklint.kit.code.hook_names import Guess, guess_hook
    from stacklint.kit.code.hooks import HookSyntax, Jump, user_hooks
    from stacklint.kit.code.ingredients import ingredients
    from stacklint.kit.code.modes import Runs, calls_on, runs_of
    from stacklint.kit.code.referents import referent_of
    from stacklint.kit.code.replies import Reply, reply_of
    from stacklint.kit.code.requests import Author, prompt_authors, setting_place
    from stacklint.kit.code.search import call_of, code_of, occurrences
    from stacklint.kit.excuses.approvals import possible_approval
    from stacklint.kit.excuses.excuse import Excuse
    from stacklint.kit.excuses.resources import possible_override, possible_supplier
    from stacklint.kit.excuses.tools import possible_tool
    from stacklint.kit.queries.agents import first_call, rehearsed_faults, route_note
    from stacklint.kit.queries.profiles import TaskOverride, missing_tool_advice, task_override
    from stacklint.kit.queries.providers import Refusal, refusal_of
    from stacklint.syntax.mappings import Entry
    from stacklint.syntax.scopes import last_name
    from stacklint.syntax.values import Body, Value
    from stacklint.tokens.agent_cost import agent_cost
    from stacklint.tokens.budget import overruns, shortfall
    from stacklint.tokens.conversation import conversation_of
    from stacklint.tokens.cost import AgentCost, ToolCost
    from stacklint.tokens.prices import price_of
    from stacklint.wording import counted, listed, nearest, shortened, snake_case

_HOMES = {
    "kit.code.handling": ["handling"],
    "kit.code.hook_names": ["Guess", "guess_hook"],
    "kit.code.hooks": ["HookSyntax", "Jump", "user_hooks"],
    "kit.code.ingredients": ["ingredients"],
    "kit.code.modes": ["Runs", "calls_on", "runs_of"],
    "kit.code.referents": ["referent_of"],
    "kit.code.replies": ["Reply", "reply_of"],
    "kit.code.requests": ["Author", "prompt_authors", "setting_place"],
    "kit.code.search": ["call_of", "code_of", "occurrences"],
    "kit.excuses.approvals": ["possible_approval"],
    "kit.excuses.excuse": ["Excuse"],
    "kit.excuses.resources": ["possible_override", "possible_supplier"],
    "kit.excuses.tools": ["possible_tool"],
    "kit.queries.agents": ["first_call", "rehearsed_faults", "route_note"],
    "kit.queries.profiles": ["TaskOverride", "missing_tool_advice", "task_override"],
    "kit.queries.providers": ["Refusal", "refusal_of"],
    "syntax.mappings": ["Entry"],
    "syntax.scopes": ["last_name"],
    "syntax.values": ["Body", "Value"],
    "tokens.agent_cost": ["agent_cost"],
    "tokens.budget": ["overruns", "shortfall"],
    "tokens.conversation": ["conversation_of"],
    "tokens.cost": ["AgentCost", "ToolCost"],
    "tokens.prices": ["price_of"],
    "wording": ["counted", "listed", "nearest", "shortened", "snake_case"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"stacklint.{home}"), name)
        raise AttributeError(f"module 'stacklint.kit' has no attribute {name!r}")
