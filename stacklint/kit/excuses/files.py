"""The code that may put `files` into an agent's state."""

import ast
from collections.abc import Iterator
from itertools import islice

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.code.ingredients import ingredients
from stacklint.kit.code.search import code_of, occurrences
from stacklint.kit.excuses.excuse import Excuse
from stacklint.kit.excuses.relevance import RUNNING, Relevance, relevance_of
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.scopes import assigned_value, last_name
from stacklint.syntax.values import Value

_UPLOADS = ("upload_files", "aupload_files")
_REASON = "`files` may be put into the agent's state here"


def file_suppliers(agent: Agent, snapshot: Snapshot, path: str | None) -> Iterator[Excuse]:
    """With a `path`, only code that names this file, or one in this folder, is a certain supplier."""
    setters = {each.node: each for each in occurrences(snapshot, "files", *_UPLOADS) if _sets_files(each)}
    if not setters:
        return
    root = snapshot.root_of(agent)
    for member in root.walk():
        tools = [body for tool in member.user_tools for body in code_of(tool.definition, snapshot)]
        # A tool's own return value is text for the model.
        writers = [body for body in tools if any(each.called() in ("Command", *_UPLOADS) for each in body.walk())]
        hooks = list(user_hooks(member, snapshot))
        commands = (each for body in writers for each in body.walk() if each.called() == "Command")
        updates = [entry for each in commands if (update := each.argument("update")) for entry in update.entries()]
        returned = {entry.written.node for entry in (*updates, *(e for hook in hooks for e in hook.returned_entries()))}
        for body in (*writers, *(hook.body for hook in hooks)):
            for setter in (each for each in body.walk() if each.node in setters):
                is_upload = isinstance(setter.node, ast.Attribute)
                yield _excuse(setter, path, is_traced=is_upload or setter.node in returned)
    traced = set()
    for run in occurrences(snapshot, *RUNNING, "update_state", "aupdate_state"):
        if isinstance(run.node, ast.Attribute) and isinstance(call := run.parent, ast.Call):
            given = [each for argument in (*call.args, *call.keywords) for each in run.at(argument).dependencies()]
            for setter in (each for each in given if each.node in setters):
                if (relevance := relevance_of(run.at(run.node.value), root)) is not Relevance.NO:
                    yield _excuse(setter, path, is_traced=relevance is Relevance.YES)
                traced.add(setter.node)
    yield from (
        Excuse(_REASON, each.line()) for node, each in setters.items() if node not in traced and _looks_like_state(each)
    )


def _excuse(setter: Value, path: str | None, *, is_traced: bool) -> Excuse:
    if is_traced and path is not None and not any(_names(key, path) for key in _paths_given(setter)):
        return Excuse(f"the `files` that the agent is given here may not hold `{path}`", setter.line())
    return Excuse(_REASON, setter.line(), is_certain=is_traced)


def _paths_given(setter: Value) -> list[Value]:
    """The keys of the mapping under `files`, or the first item of each pair that is uploaded."""
    files: ast.expr | None = None
    match setter.node, setter.parent:
        case ast.Attribute(), ast.Call(args=[pairs, *_]):
            parts = ingredients(setter.at(pairs))
            return [each.at(each.node.elts[0]) for each in parts if isinstance(each.node, ast.Tuple) and each.node.elts]
        case ast.keyword(value=value), _:
            files = value
        case ast.Constant() as key, ast.Dict(keys=keys, values=values):
            files = values[keys.index(key)]
        case ast.Constant(), ast.Subscript() as target:
            files = assigned_value(setter.source, target)
    mappings = list(setter.at(files).parts()) if files else []
    computed = [each.at(each.node.key) for each in mappings if isinstance(each.node, ast.DictComp)]
    return [*computed, *(entry.written for each in mappings for entry in each.entries())]


def _names(key: Value, path: str) -> bool:
    """Whether a key is the path, or starts with it as a folder, as `f"/skills/{name}/SKILL.md"` does."""
    start = [text for piece in islice(key.pieces(), 1) for text in piece.strings()]
    return path in key.strings() or any(text.startswith(f"{path.rstrip('/')}/") for text in start)


def _sets_files(name: Value) -> bool:
    match name.node, name.parent:
        case ast.Constant(value="files"), ast.Dict(keys=keys):
            return name.node in keys
        case ast.Constant(value="files"), ast.Subscript(ctx=ast.Store()):
            return True
        case ast.keyword(), ast.Call(keywords=keywords) as call:
            return last_name(call) in ("dict", "update") or any(each.arg == "messages" for each in keywords)
    return isinstance(name.node, ast.Attribute) and name.node.attr in _UPLOADS


def _looks_like_state(setter: Value) -> bool:
    """Whether `files` stands beside `messages`, so that it may reach the agent untraced, as through a server."""
    match setter.parent:
        case ast.Dict() | ast.Call() if not isinstance(setter.node, ast.Attribute):
            holder = setter.at(setter.parent)
            return holder.argument("messages") is not None or any(each.key == "messages" for each in holder.entries())
        case ast.Subscript(value=owner):
            return any(each.key == "messages" for each in setter.at(owner).entries())
    return isinstance(setter.node, ast.Attribute)
