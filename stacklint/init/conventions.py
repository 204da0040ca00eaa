"""The values that a parameter's name or type settles, since no choice of them changes what the agent is."""

import ast
import re

from stacklint.init.recipe import Recipe, called

_CHECKPOINTER = re.compile(r"(checkpointer|(^|_)(checkpoint_?)?saver|(?-i:Saver))\b", re.IGNORECASE)
_STORE = re.compile(r"\bBaseStore\b|^langgraph\.store\..*Store$")
_PLAIN = re.compile(r"(Optional\[)?(bool|str|int|list|dict|tuple|Literal)\b", re.IGNORECASE)
_ID = re.compile(r"(^|_)(thread|session|run|job|request|conversation|correlation|trace|exchange)_(id|uuid)$")


def in_memory(recipe: Recipe, name: str, type_: str) -> ast.expr | None:
    """A checkpointer or a store, if the type or the end of a dotted name says that this is one."""
    if _PLAIN.match(type_):
        return None
    if _CHECKPOINTER.search(name.rpartition(".")[2]) or _CHECKPOINTER.search(type_):
        return called(recipe.imported("langgraph.checkpoint.memory", "InMemorySaver"))
    if _STORE.search(name) or _STORE.search(type_):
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
