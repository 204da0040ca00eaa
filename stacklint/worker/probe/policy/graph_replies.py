"""What a node or a router of the user's graph does with a reply that holds a call, on every way through it."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from langchain_core.runnables.config import run_in_executor
from langgraph.graph import END

from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.nodes import code_of
from stacklint.worker.probe.proof.branches import Branch
from stacklint.worker.probe.proof.call_inputs import CallInputs, Calls
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.hooks import understood
from stacklint.worker.probe.proof.values import Entries, Items, Unknown
from stacklint.worker.source.functions import members_of

T = TypeVar("T")
ANY_ARGUMENTS = {"**": Unknown("its arguments")}
_OF_A_MODEL = ("the result of `invoke`", "the result of `ainvoke`")


def twins_of(runnable: Any) -> list[Any]:
    """The sync and the async function of a node or a router, as they are called, with their decorators."""
    twins = map(members_of(runnable).get, ("func", "afunc"))
    return [each for each in twins if each and getattr(each, "func", None) is not run_in_executor]


def ends_chosen(builder: Any, source: str, calls: Calls, changes: Changes) -> set[str] | None:
    """By the one router of a node. None if they are not known."""
    if len(routers := list(builder.branches[source].values())) != 1:
        return None
    ends = routers[0].ends or {each: each for each in (*builder.nodes, END)}
    schema = routers[0].input_schema or builder.state_schema
    chosen = _at_each_end(routers[0].path, schema, calls, changes, lambda inputs, end: inputs.options_of(end.value))
    is_known = bool(chosen) and all(type(each) is str and each in ends for each in chosen)
    return {ends[each] for each in chosen} if is_known else None


def asks_about(node: Any, calls: Calls, changes: Changes) -> bool:
    return set(_at_each_end(node.runnable, node.input_schema, calls, changes, lambda _, end: [end.has_asked])) == {True}


def messages_added(runnable: Any, changes: Changes) -> set[int | None]:
    """How many the node may return. None stands for any number."""

    code = code_of(runnable)
    is_piped = any(isinstance(each, ast.BitOr) for each in code.nodes)
    may_add_to_reply = is_piped or any(is_a(each, "RunnableLambda") for each in code.objects.values())

    def count(inputs: CallInputs, end: Branch) -> list[int | None]:
        update = Entries(dict) if end.value is None else inputs.content(end.value)
        if not isinstance(update, Entries) or update.kind is not dict or update.rest:
            return [None]
        added = inputs.content(update.known.get("messages", Items(list)))
        if isinstance(added, Unknown) and not added.options and added.why in _OF_A_MODEL:
            return [None if may_add_to_reply else 1]
        return [len(added.certain) if isinstance(added, Items) and added.is_whole else None]

    return set(_at_each_end(runnable, None, Calls(None), changes, count))


def _at_each_end(
    runnable: Any, schema: Any, calls: Calls, changes: Changes, read: Callable[[CallInputs, Branch], list[T]]
) -> list[T]:
    """Empty if the code is not understood. Without a `schema`, nothing is known of the state."""

    def found() -> Iterator[T]:
        for function in twins_of(runnable):
            inputs = CallInputs(changes, Surroundings(), calls)
            for end in inputs.endings(function, [inputs.ending_with_reply(schema)] if schema else [], ANY_ARGUMENTS):
                inputs.resume(end)
                yield from read(inputs, end)

    return understood(lambda: list(found()), lambda _: [])
