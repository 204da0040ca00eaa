"""The values that a parameter's name or type settles, since no choice of them changes what the agent is."""

import ast
import re

from stacklint.init.recipe import Recipe, called

_CHECKPOINTER = re.compile(r"(checkpointer|saver)\b", re.IGNORECASE)
_STORE = re.compile(r"\bBaseStore\b|langgraph\.store")
_ID = re.compile(r"(^|_)(thread|session|run|job|request|conversation|correlation|trace|exchange)_(id|uuid)$")


def in_memory(recipe: Recipe, description: str) -> ast.expr | None:
    """A checkpointer or a store, if these names and types speak of one."""
    if _CHECKPOINTER.search(description):
        return called(recipe.imported("langgraph.checkpoint.memory", "InMemorySaver"))
    if _STORE.search(description):
        return called(recipe.imported("langgraph.store.memory", "InMemoryStore"))
    return None


def any_will_do(recipe: Recipe, name: str, type_: str) -> ast.expr | None:
    if "RunnableConfig" in type_:
        recipe.takes_config = True
        return ast.Name("config")
    if re.fullmatch(r"(uuid\.)?UUID", type_) and _ID.search(name):
        return ast.Call(recipe.imported("uuid", "UUID"), [], [ast.keyword("int", ast.Constant(1))])
    if _ID.search(name) and (not type_ or re.search(r"\bstr\b", type_)):
        return ast.Constant("example")
    if re.fullmatch(r"(datetime\.)?datetime", type_):
        return called(recipe.imported("datetime", "datetime"), *map(ast.Constant, (2025, 1, 1)))
    return None
