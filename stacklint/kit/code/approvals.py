"""Approvals that the user's own hooks ask for."""

import ast

from stacklint.kit.code.hooks import user_hooks
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.scopes import last_name


def asks_by_itself(agent: Agent, snapshot: Snapshot) -> bool:
    """Whether a hook between the model and the tools calls `interrupt`, and so may gate any of them."""
    hooks = (hook for hook in user_hooks(agent, snapshot) if hook.hook.event in ("after_model", "wrap_tool_call"))
    return any(
        isinstance(value.node, ast.Call) and last_name(value.node) == "interrupt"
        for hook in hooks
        for value in hook.walk()
    )
